package review_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review"
)

// relatedTo edits a committed file, and returns the headers of the related code that is sent.
func (p *project) relatedTo(t *testing.T, name, before, after string) []string {
	t.Helper()
	p.write(name, before)
	p.commit()
	p.write(name, after)
	p.run(t, review.Request{})
	return regexp.MustCompile(`(?m)^--- .*`).FindAllString(attached(p.requests[0], "Related code"), -1)
}

func TestCallersAndDefinitionsInEachLanguage(t *testing.T) {
	// Each has a function with a name, parameters and a call.
	for extension, function := range map[string]string{
		"go":   "package p\n\nfunc %s(%s) int {\n\treturn p.%s(1)\n}\n",
		"py":   "def %s(%s):\n    return %s(1)\n",
		"ts":   "export const %s = (%s): number => {\n  return %s(1)\n}\n",
		"js":   "export function %s(%s) {\n  return %s(1);\n}\n",
		"rs":   "pub fn %s(%s) -> i32 {\n    %s(1)\n}\n",
		"java": "class A {\n    static int %s(%s) {\n        return B.%s(1);\n    }\n}\n",
		"c":    "int %s(%s)\n{\n\treturn %s(1);\n}\n",
		"cpp":  "int Cart::%s(%s) const {\n  return n::%s(1);\n}\n",
	} {
		const uses = "--- app/web/caller.%s (uses SumUp, %s)"
		source := func(name, parameters, call string) string { return fmt.Sprintf(function, name, parameters, call) }
		for what, tt := range map[string]struct{ before, after, want string }{
			"renamed":   {source("SumUp", "a", "x"), source("AddUp", "a", "x"), fmt.Sprintf(uses, extension, "which the change removes or renames")},
			"resigned":  {source("SumUp", "a", "x"), source("SumUp", "a, b", "x"), fmt.Sprintf(uses, extension, "whose signature changes")},
			"parameter": {source("SumUp", "\n        a,\n    ", "x"), source("SumUp", "\n        a,\n        b,\n    ", "x"), fmt.Sprintf(uses, extension, "whose signature changes")},
			"calls":     {source("SumUp", "a", "x"), source("SumUp", "a", "RoundOff"), "--- app/lib/round." + extension + " (defines RoundOff)"},
		} {
			t.Run(extension+" "+what, func(t *testing.T) {
				p := testProject(t)
				p.write("web/caller."+extension, source("Checkout", "", "SumUp"))
				p.write("web/other."+extension, source("SumUpwards", "", "RoundOff"))
				p.write("lib/round."+extension, source("RoundOff", "a", "x"))
				equal(t, p.relatedTo(t, "cart/sum."+extension, tt.before, tt.after), []string{tt.want})
			})
		}
	}
}

func TestRelatedCode(t *testing.T) {
	const gone = ", which the change removes or renames)"
	for name, tt := range map[string]struct {
		others              map[string]string
		file, before, after string
		want                []string
	}{
		"a field that is dropped": {
			map[string]string{"b/b.go": "var n = c.MaxSize\n"},
			"a/a.go", "type C struct {\n\tMaxSize int\n}\n", "type C struct {\n}\n",
			[]string{"--- app/b/b.go (uses MaxSize" + gone},
		},
		"docs come after code, and a changelog or a dependency not at all": {
			map[string]string{"README.md": "Call load_all.\n", "CHANGELOG.md": "load_all\n", "z.py": "load_all()\n", "vendor/v.py": "load_all()\n"},
			"a.py", "def load_all():\n    pass\n", "x = 1\n",
			[]string{"--- app/z.py (uses load_all" + gone, "--- app/README.md (uses load_all" + gone},
		},
		"a private name of Go stays in its package": {
			map[string]string{"a/b.go": "var n = parse()\n", "b/b.go": "var n = parse()\n"},
			"a/a.go", "func parse() {}\n", "func scan() {}\n",
			[]string{"--- app/a/b.go (uses parse" + gone},
		},
		"a constructor is used by its class": {
			map[string]string{"b.py": "Cart(1)\n"},
			"a.py", "class Cart:\n    def __init__(self, a):\n        pass\n", "class Cart:\n    def __init__(self, a, b):\n        pass\n",
			[]string{"--- app/b.py (uses Cart, whose signature changes)"},
		},
		"an import that is still needed": {
			map[string]string{"b.py": "chain(1)\n"},
			"a.py", "from itertools import chain, count\n" + lines(9) + "chain(count())\n", "from itertools import count\n" + lines(9) + "chain(count())\n",
			[]string{"--- app/a.py (uses chain, which is no longer imported)"},
		},
		"an import that is only wrapped": {
			nil, "a.py", "from itertools import chain\n" + lines(9) + "chain()\n", "from itertools import (\n    chain,\n)\n" + lines(9) + "chain()\n", nil,
		},
		"an attribute that is dropped": {
			map[string]string{"b.py": "c.on_close()\n"},
			"a.py", "class C:\n    def f(self):\n        self.on_close = g\n", "class C:\n    def f(self):\n        pass\n",
			[]string{"--- app/b.py (uses on_close" + gone},
		},
		"a method's parameter on a line of its own": {
			map[string]string{"b/b.go": "var n = s.Fetch(1)\n"},
			"a/a.go", "func (s *S) Fetch(\n\ta int,\n) {\n}\n", "func (s *S) Fetch(\n\ta bool,\n) {\n}\n",
			[]string{"--- app/b/b.go (uses Fetch, whose signature changes)"},
		},
		"a method of an interface": {
			map[string]string{"b/b.go": "var n = s.Fetch(1)\n"},
			"a/a.go", "type S interface {\n\tFetch(int)\n}\n", "type S interface {\n\tFetch(bool)\n}\n",
			[]string{"--- app/b/b.go (uses Fetch, whose signature changes)"},
		},
		"a type on a line of its own": {
			map[string]string{"b.c": "int n = fetch();\n"},
			"a.c", "int\nfetch(void)\n{\n}\n", "char *\nfetch(void)\n{\n}\n",
			[]string{"--- app/b.c (uses fetch, whose signature changes)"},
		},
		"the first line of a body is no signature": {
			map[string]string{"b.py": "fetch()\n"}, "a.py", "def fetch():\n    a = {}\n", "def fetch():\n    b = {}\n", nil,
		},
		"calls that stand alone, or have type arguments": {
			map[string]string{"b.ts": "export function saveUser(u) {\n}\n", "c.ts": "export function parseQuery<T>(q) {\n}\n"},
			"a.ts", "go()\n", "go()\nsaveUser(u);\nconst q = parseQuery<Q>(s)\n",
			[]string{"--- app/b.ts (defines saveUser)", "--- app/c.ts (defines parseQuery)"},
		},
		"code comes before comments": {
			map[string]string{"b.py": "# See rare_one.\n", "z.py": "rare_one()\n"}, "a.py", "def rare_one():\n    pass\n", "x = 1\n",
			[]string{"--- app/z.py (uses rare_one" + gone, "--- app/b.py (uses rare_one" + gone},
		},
		"a local name has no uses elsewhere": {
			map[string]string{"b.js": "const totalPrice = 1\n"},
			"a.js", "function f() {\n  const totalPrice = 1\n}\n", "function f() {\n}\n", nil,
		},
		"the package that a call names is preferred": {
			map[string]string{"cart/c.go": "func New() {}\n", "user/u.go": "func New() {}\n", "zone/z.go": "func New() {}\n"},
			"a.go", "package a\n", "package a\n\nvar u = user.New()\n",
			[]string{"--- app/user/u.go (defines New)"},
		},
		"a built-in is not its namesake": {
			map[string]string{"b.py": "def open():\n    pass\n\ndef shut():\n    pass\n"},
			"a.py", "from b import shut\n", "from b import shut\nopen(shut())\n",
			[]string{"--- app/b.py (defines shut)"},
		},
		"another language has none": {map[string]string{"b.rb": "sum_up(1)\n"}, "a.rb", "def sum_up\nend\n", "def add_up\nend\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := testProject(t)
			for name, text := range tt.others {
				p.write(name, text)
			}
			equal(t, p.relatedTo(t, tt.file, tt.before, tt.after), tt.want)
		})
	}
}

func TestTheOneCallerThatWasForgottenIsNotCrowdedOut(t *testing.T) {
	p := testProject(t)
	callers := func(call string) {
		for i := range 60 {
			p.write(fmt.Sprintf("a/%d.py", i), call)
		}
	}
	callers("sum_up(1)\n")
	p.write("z/forgotten.py", "sum_up(1)\n")
	p.write("a/sum.py", "def sum_up(a):\n    pass\n")
	p.commit()
	callers("sum_up(1, 2)\n")
	p.write("a/sum.py", "def sum_up(a, b):\n    pass\n")
	p.run(t, review.Request{})
	equal(t, attached(p.requests[0], "Related code"), "--- app/z/forgotten.py (uses sum_up, whose signature changes)\n   1   sum_up(1)\n\n[A search of the visible source found no other use of: sum_up.]\n")
}

func TestTheBriefingPassesTheGate(t *testing.T) {
	marks := []string{"A rule.", "A message.", "sum_up(secret)"}
	for _, tt := range []struct {
		tool, path string
		want       []string
	}{
		{"none", "", marks},
		{"shared_read", "", marks[1:]},
		{"shared_log", "", []string{marks[0], marks[2]}},
		{"shared_grep", "", marks[:2]},
		{"shared_grep", "private", marks[:2]},
		{"shared_read", "private", marks[:2]},
		{"shared_read", "AGENTS.md", marks[1:]},
	} {
		for _, head := range []string{"", "HEAD"} {
			t.Run(tt.tool+" "+tt.path+" "+head, func(t *testing.T) {
				p := testProject(t)
				p.write("AGENTS.md", marks[0])
				p.write("private/b.py", marks[2])
				p.write("a.py", "def sum_up(a):\n    pass\n")
				p.commit()
				p.write("a.py", "x = 1\n")
				p.git("commit", "-qam", marks[1])
				p.call.MayCall = func(name string) bool { return name != tt.tool || tt.path != "" }
				p.call.Restricted = func(name string, path authority.Path) bool {
					return name == tt.tool && tt.path != "" && strings.HasPrefix(path.Real, p.path(tt.path))
				}
				p.run(t, review.Request{Base: "HEAD~1", Head: head})
				var got []string
				for _, mark := range marks {
					if strings.Contains(p.requests[0].Messages[0].Text, mark) {
						got = append(got, mark)
					}
				}
				equal(t, got, tt.want)
			})
		}
	}
}

func TestNoUseIsDeniedThatWasNotShown(t *testing.T) {
	for name, tt := range map[string]struct{ other, added string }{
		"it is far along a line":               {other: strings.Repeat("x, ", 400) + "sum_up(1)\n"},
		"it is in another piece of the change": {added: lines(2000) + "sum_up(1)\n"},
	} {
		p := newProject()
		defer p.close()
		p.setContextTokens(16_000)
		p.write("b.py", tt.other)
		p.write("a.py", "def sum_up(a):\n    pass\n")
		p.commit()
		p.write("a.py", "def add_up(a):\n    pass\n"+tt.added)
		p.run(t, review.Request{})
		if code := attached(p.requests[0], "Related code"); strings.Contains(code, "no other use") && !strings.Contains(code, "sum_up(1)") {
			t.Errorf("%s: got %q", name, code)
		}
	}
}

func TestAFileThatIsHiddenByItsOldNameIsNoRelatedCode(t *testing.T) {
	p := testProject(t)
	p.write("private/b.py", "sum_up(secret)\n")
	p.write("a.py", "def sum_up(a):\n    pass\n")
	p.commit()
	p.write("a.py", "x = 1\n")
	p.git("mv", "private/b.py", "b.py")
	p.call.Restricted = func(_ string, path authority.Path) bool { return strings.HasPrefix(path.Real, p.path("private")) }
	equal(t, p.run(t, review.Request{}).Hidden, 1)
	equal(t, strings.Contains(p.requests[0].Messages[0].Text, "secret"), false)
}

func TestTheImportsOfAFileThatMoves(t *testing.T) {
	p := testProject(t)
	p.write("lib/helpers.py", "x = 1\n")
	p.write("app.py", "from lib.helpers import x\n")
	p.write("other.py", "helpers = 2\n")
	p.commit()
	p.git("mv", "lib/helpers.py", "lib/utils.py")
	p.run(t, review.Request{})
	equal(t, attached(p.requests[0], "Related code"), "--- app/app.py (uses helpers, a file that the change moves or deletes)\n   1   from lib.helpers import x\n")
}

func TestARoundStopsWhenItsRelatedCodeIsHidden(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(16_000)
	p.write("private/c.py", "sum_up(secret)\n")
	p.write("b.py", "def sum_up(a):\n    pass\n")
	p.commit()
	p.write("a.py", lines(600))
	p.write("b.py", lines(600))
	p.reply = func(context.Context, model.Request) (model.Reply, error) {
		p.write(".git/info/exclude", "private/\n")
		return finishing(0), nil
	}
	equal(t, p.run(t, review.Request{}).Verdict, review.Incomplete)
	equal(t, len(p.requests), 1)
}

func TestWholeFilesNeedOnlyTheToolThatReadsThem(t *testing.T) {
	p := testProject(t)
	p.write("docs/plan.md", "The plan.\n")
	check(os.Symlink("docs/plan.md", p.path("PLAN.md")))
	for missing, isRefused := range map[string]bool{"shared_read": true, "shared_diff": false} {
		p.call.MayCall = func(name string) bool { return name != missing }
		_, err := p.service.Run(t.Context(), p.call, review.Request{Whole: new(true), Paths: []string{"PLAN.md"}}, nil)
		equal(t, err != nil, isRefused)
	}
	equal(t, attached(p.requests[0], "The files to review"), "=== app/docs/plan.md (as it stands)\n@@\n   1   The plan.\n")
}

func TestATurnStopsWhenItsChangeIsNoLongerShared(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", "one\n")
	var now atomic.Pointer[agent.Settings]
	now.Store(p.service.Settings)
	p.service.Runner.Settings = func() (*agent.Settings, error) { return now.Load(), nil }
	p.reply = func(_ context.Context, req model.Request) (model.Reply, error) {
		if len(req.Messages) > 1 {
			return finishing(0), nil
		}
		unshared := *p.service.Settings
		unshared.Shares = nil
		now.Store(&unshared)
		return calling("shared_list", "{}"), nil
	}
	equal(t, p.run(t, review.Request{}).Verdict, review.Incomplete)
	equal(t, len(p.requests), 1)
}
