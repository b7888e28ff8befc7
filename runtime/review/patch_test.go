package review_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review"
	"openprogram.internal/sessions"
)

// sentFor returns the change that a reviewer is sent, from files before and after. An empty one is absent.
func sentFor(t *testing.T, files map[string][2]string) string {
	t.Helper()
	p := testProject(t)
	for side := range 2 {
		for name, texts := range files {
			if p.write(name, texts[side]); texts[side] == "" {
				check(os.Remove(p.path(name)))
			}
		}
		if side == 0 {
			p.commit()
		}
	}
	p.run(t, review.Request{})
	return attached(p.requests[0], "The change")
}

func TestPatchText(t *testing.T) {
	const (
		block    = "first = load(path)\nsecond = parse(first)\nthird = check(second)\nstore(third)\n"
		notebook = `{
 "cells": [
  {
   "cell_type": "code",
   "execution_count": %d,
   "outputs": [
    {"data": {"image/png": "%s"}}
   ],
   "source": [
    "import a\n",
    "plot(%s)"
   ]
  }
 ]
}
`
	)
	indented := "    " + strings.ReplaceAll(strings.TrimSpace(block), "\n", "\n    ") + "\n"
	method := "class A:\n    x = 1\n\n    # Why.\n    def f(self):\n" + strings.Repeat("        step()\n", 5) + "        return %d\n"
	for name, tt := range map[string]struct {
		files map[string][2]string
		want  string
	}{
		"no line can pass for a header": {map[string][2]string{"a": {"old\n", "=== new\n"}}, `=== app/a (modified)
@@
     - old
   1 + === new
`},
		"a method is whole, under its class": {map[string][2]string{"a.py": {fmt.Sprintf(method, 1), fmt.Sprintf(method, 2)}}, `=== app/a.py (modified)
@@ class A:
   4       # Why.
   5       def f(self):
   6           step()
   7           step()
   8           step()
   9           step()
  10           step()
     -         return 1
  11 +         return 2
`},
		"a deleted file is its first lines": {map[string][2]string{"a": {lines(5000), ""}}, `=== app/a (deleted)
   1 - line0000
   2 - line0001
   3 - line0002
   4 - line0003
   5 - line0004
   6 - line0005
   7 - line0006
   8 - line0007
   9 - line0008
  10 - line0009
[4990 more lines are deleted with it.]
`},
		"lines are re-indented": {map[string][2]string{"a.py": {block, "if ready:\n" + indented}}, `=== app/a.py (modified)
@@
[4 lines from here are now lines 2-5.]
   1 + if ready:
[Only re-indented by +4: lines 2-5.]
   2 +     first = load(path)
   3 +     second = parse(first)
   4 +     third = check(second)
   5 +     store(third)
`},
		"a tab that becomes spaces is shown": {map[string][2]string{"Makefile": {"\ta\n\tb\n\tc\n\td\n", "    a\n    b\n    c\n    d\n"}}, `=== app/Makefile (modified)
@@
     - 	a
     - 	b
     - 	c
     - 	d
[Only re-indented between tabs and spaces: lines 1-4.]
   1 +     a
   2 +     b
   3 +     c
   4 +     d
`},
		"a deleted file's long line is cut": {map[string][2]string{"a": {strings.Repeat("x", 5<<20), ""}}, "=== app/a (deleted; too large to count its lines)\n   1 - " + strings.Repeat("x", 200) + "…\n"},
		"what moves to another file is shown in both": {map[string][2]string{"a": {"a\n" + block, "a\n"}, "b": {"b\n", "b\n" + block}}, `=== app/a (modified)
@@
   1   a
[The next 4 lines moved to lines 2-5 of app/b.]
     - first = load(path)
     - second = parse(first)
     - third = check(second)
     - store(third)

=== app/b (modified)
@@
   1   b
[Only moved here from app/a: lines 2-5.]
   2 + first = load(path)
   3 + second = parse(first)
   4 + third = check(second)
   5 + store(third)
`},
		"a notebook has no outputs": {map[string][2]string{"a.ipynb": {fmt.Sprintf(notebook, 1, strings.Repeat("A", 5<<20), "x"), fmt.Sprintf(notebook, 2, strings.Repeat("B", 5<<20), "y")}}, `=== app/a.ipynb (modified; without its outputs)
@@
   4      "cell_type": "code",
   9      "source": [
  10       "import a\n",
     -     "plot(x)"
  11 +     "plot(y)"
  12      ]
  13     }
  14    ]
  15   }
`},
	} {
		t.Run(name, func(t *testing.T) { equal(t, sentFor(t, tt.files), tt.want) })
	}
}

func TestRunningANotebookAgainCostsNothing(t *testing.T) {
	p := testProject(t)
	save := func(code string, outputs int) {
		p.write("a.ipynb", fmt.Sprintf("{\n\"outputs\": [\n%s0\n],\n\"source\": %q\n}\n", strings.Repeat("1,\n", outputs), code))
	}
	save("a", 1)
	p.commit()
	save("a", 2)
	equal(t, p.run(t, review.Request{}).Skipped, []sessions.Skipped{{Path: "a.ipynb", Reason: sessions.Generated}})
	for outputs, requests := range []int{1, 0} {
		save("b", outputs)
		equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
		equal(t, len(p.requests), requests)
	}
}

func TestAFixIsKeptOnlyWhileItCanReplaceItsLines(t *testing.T) {
	p := testProject(t)
	p.write("a", "guard\nold\n")
	p.commit()
	p.write("a", "new\n")
	fixes := func(r review.Result) (fixes []string) {
		for _, f := range r.Findings {
			fixes = append(fixes, f.Suggestion())
		}
		return fixes
	}
	report := func(quote string) model.Reply {
		return calling("report_finding", fmt.Sprintf(`{"path":"a","line":1,"quote":%q,"severity":"low","title":%[1]q,"detail":"D","fix":"  better\n"}`, quote))
	}
	p.script(finishing(2, report("new"), report("guard")), finishing(0))
	equal(t, fixes(p.run(t, review.Request{})), []string{"  better", ""})
	p.write("a", "other\n")
	equal(t, fixes(p.run(t, review.Request{})), []string{"", ""})
}

// Whatever is widened or marked, the lines that are sent are the file's, and no edit is lost.
func TestEveryEditIsSent(t *testing.T) {
	rng, files := rand.New(rand.NewPCG(1, 0)), map[string][2]string{}
	line := func() string {
		return []string{"func f() {", "}", "", "\tif ready {", "\t}", fmt.Sprintf("\tcallWithALongName(argument%d)", rng.Int())}[min(rng.IntN(14), 5)]
	}
	for i := range 60 {
		before := make([]string, 1+rng.IntN(80))
		for j := range before {
			before[j] = line()
		}
		after := slices.Clone(before)
		for range 1 + rng.IntN(4) {
			from := rng.IntN(len(after))
			run := slices.Clone(after[from:min(from+rng.IntN(8), len(after))])
			after = slices.Delete(after, from, from+len(run))
			if rng.IntN(2) == 0 {
				run = nil
			}
			after = slices.Insert(after, rng.IntN(len(after)+1), append(run, "\tadded"+strconv.Itoa(rng.Int()))...)
		}
		files[fmt.Sprintf("%d.go", i)] = [2]string{strings.Join(before, "\n") + "\n", strings.Join(after, "\n") + "\n"}
	}
	sent := sentFor(t, files)
	patches := strings.Split("\n"+sent, "\n=== app/")[1:]
	if len(patches) != len(files) || !strings.Contains(sent, "lines from here moved") {
		t.Fatalf("%d patches were sent, or none has a move", len(patches))
	}
	for _, patch := range patches {
		name, _, _ := strings.Cut(patch, " ")
		before, after := strings.Split(files[name][0], "\n"), strings.Split(files[name][1], "\n")
		last := 0
		for _, m := range regexp.MustCompile(`(?m)^ *(\d+) [+ ] (.*)$`).FindAllStringSubmatch(patch, -1) {
			if n := must(strconv.Atoi(m[1])); n <= last || after[n-1] != m[2] {
				t.Fatalf("line %d is wrong, or out of order, in %s", n, patch)
			} else {
				last = n
			}
		}
		for mark, sides := range map[string][2][]string{" + ": {after, before}, " - ": {before, after}} {
			for _, text := range sides[0] {
				if text != "" && !slices.Contains(sides[1], text) && !strings.Contains(patch, mark+text+"\n") {
					t.Fatalf("%q is missing from %s", mark+text, patch)
				}
			}
		}
	}
}
