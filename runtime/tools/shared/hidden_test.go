package shared_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/runtime/tool"
)

func TestHiddenLooksMissing(t *testing.T) {
	w := newWorld(t, files{
		"app/ok":                "public",
		"app/sub/ok":            "public",
		"app/to-ok":             "-> ok",
		"app/to-ok-abs":         "-> $DIR/app/ok",
		"app/to-sub":            "-> sub",
		"app/sub/to-top":        "-> ..",
		"app/.env.example":      "public",
		"app/.gitignore":        "build/\n*.log\n/to-sub/ok\n",
		"app/sub/.gitignore":    "/local\n",
		"app/.git/info/exclude": "excluded\n",
		"app/.env":              "private",
		"app/sub/.SSH/config":   "private",
		"app/state/state.db":    "private",
		"app/build/out":         "private",
		"app/a.log":             "private",
		"app/excluded":          "private",
		"app/sub/local":         "private",
		"app-secrets/a":         "private",
		"wiki/a":                "other share",
		"app/to-env":            "-> .env",
		"app/to-log":            "-> a.log",
		"app/to-state":          "-> state",
		"app/to-outside":        "-> ../app-secrets",
		"app/to-wiki":           "-> ../wiki/a",
		"app/to-fifo":           "-> fifo",
		"app/named.log":         "-> ok",
		"app/named.pem":         "-> ok",
		"app/loop":              "-> loop",
		"app/dangling":          "-> nothing",
	}, "app=app", "wiki=wiki", "pipe=app/fifo")
	must(t, syscall.Mkfifo(w.abs("app/fifo"), 0o600))
	for _, path := range []string{
		"app/.env", "app/.git", "app/sub/.SSH/config", "app/state", "app/state/state.db",
		"app/build", "app/build/out", "app/a.log", "app/excluded", "app/sub/local", "app/to-sub/local", "app/to-sub/ok",
		"app/to-env", "app/to-log", "app/to-state/state.db", "app/to-outside", "app/to-outside/a", "app/to-wiki",
		"app/fifo", "app/fifo/x", "app/to-fifo", "pipe", "app/named.log", "app/named.pem", "app/loop", "app/dangling",
		"app/../app-secrets/a", "app/sub/../ok", "app-secrets/a", w.abs("app-secrets/a"), "app/ok/x", "app/ok\x00",
		"app/" + strings.Repeat("x", 300),
	} {
		w.expectHidden(path)
	}
	w.expect("list", args{Path: "app"}, "app/.env.example", "app/.gitignore", "app/ok",
		"app/sub/.gitignore", "app/sub/ok", "app/sub/to-top/", "app/to-ok", "app/to-ok-abs", "app/to-sub/")
	w.expect("list", args{Path: "app/to-sub"}, "app/to-sub/.gitignore", "app/to-sub/to-top/")
	w.expect("grep", args{Pattern: "private"}, "[no matches]")
	w.expect("grep", args{Pattern: "public", Glob: "to-*"}, "app/to-ok:1:public", "app/to-ok-abs:1:public")
	w.expect("read", args{Path: "app/sub/to-top/to-ok-abs"}, "1\tpublic")
}

func TestProtectedShareIsHidden(t *testing.T) {
	w := newWorld(t, files{"app/a": "", ".ssh/a": "", "to-ssh": "-> .ssh", ".aws": "-> app"}, "x=to-ssh", "y=.aws")
	w.expectHidden("x/a")
	w.expectHidden("y/a")
	w.expect("list", args{}, "[no files]")
}

func TestRulesThinListingsAndSearches(t *testing.T) {
	w := newWorld(t, files{
		"real/open": "hit", "real/private/a": "hit", "real/unlisted": "hit", "real/unsearched": "hit",
		"real/to-private": "-> private/a", "real/private/to-open": "-> ../open", "app": "-> real", "wiki/a": "hit",
	}, "app=app", "wiki=wiki")
	w.deny("shared_read(app/private/**)")
	w.deny("shared_read(wiki)")
	w.expect("list", args{}, "app/")
	w.deny("shared_list(app/unlisted)")
	w.deny("shared_grep(app/unsearched)")
	w.expect("list", args{Path: "app"}, "app/open", "app/unsearched")
	w.expect("grep", args{Path: ".", Pattern: "hit"}, "app/open:1:hit", "app/unlisted:1:hit")
	for _, path := range []string{"app/private", "app/private/a", "app/to-private", "app/private/to-open"} {
		w.expectFailure("list", args{Path: path}, tool.NotFound, "")
		w.expectFailure("grep", args{Path: path, Pattern: "hit"}, tool.NotFound, "")
	}
}

func TestWhatWasJudgedIsWhatIsRead(t *testing.T) {
	for swapped, target := range map[string]string{"app/docs/a": "../state/a", "app/docs": "state"} {
		w := newWorld(t, files{"app/docs/a": "public", "app/state/a": "private"})
		run := w.judged("read", args{Path: "app/docs/a"})
		must(t, os.RemoveAll(w.abs(swapped)))
		must(t, os.Symlink(target, w.abs(swapped)))
		result, err := run(t.Context())
		if failure, ok := errors.AsType[*tool.Failure](err); !ok || failure.Code() != tool.NotFound {
			t.Errorf("with %s swapped: %v, %v", swapped, result, err)
		}
	}
}

func TestUnusableIgnoreFileHidesItsDirectory(t *testing.T) {
	w := newWorld(t, files{"app/a": "", "app/sub/b": "", "app/sub/.gitignore": ""})
	must(t, os.Truncate(w.abs("app/sub/.gitignore"), 5<<20))
	must(t, syscall.Mkfifo(w.abs("app/.gitignore"), 0o600))
	w.expectHidden("app/sub/b")
	w.expect("list", args{Path: "app"}, "app/a")
}

func TestUnusableAttributesHideTheirDirectory(t *testing.T) {
	w := newWorld(t, files{"app/a": "", "app/sub/deep/b": "", "app/sub/.gitattributes": ""})
	must(t, os.Truncate(w.abs("app/sub/.gitattributes"), 5<<20))
	must(t, syscall.Mkfifo(w.abs("app/.gitattributes"), 0o600))
	w.expectHidden("app/sub")
	w.expectHidden("app/sub/deep/b")
	w.expect("list", args{Path: "app"}, "app/a")
}

// Unlike ignore files, attributes reach a share that its repository ignores.
func TestAttributesAboveAShareApply(t *testing.T) {
	w := newWorld(t, files{
		".git/HEAD": "", ".gitignore": "app", ".gitattributes": "app/**/*.yml filter=git-crypt",
		"app/a": "", "app/named.yml": "-> a", "app/sub/deep/b.yml": "",
	})
	w.expectHidden("app/named.yml")
	w.expectHidden("app/sub/deep/b.yml")
	w.expect("list", args{Path: "app"}, "app/a")
}

func TestNoPathLeavesAShare(t *testing.T) {
	w := newWorld(t, files{
		"app/a": "public", "app/d/a": "public", "app/.gitignore": "ignored",
		"a": "private", "app-secrets/a": "private", "app-secrets/private": "", "app-secrets/back": "-> ../app",
		"app/.env": "private", "app/state/a": "private", "app/state/private": "", "app/d/ignored/a": "private",
	})
	name := rapid.SampledFrom([]string{
		"a", "a", "d", "x", "x", "y", "z", "..", "..", ".", "", "app", "app-secrets", "back", ".env", "state", "ignored",
	})
	path := func(t *rapid.T, starts ...string) string {
		start := rapid.SampledFrom(starts).Draw(t, "start")
		return start + "/" + strings.Join(rapid.SliceOfN(name, 0, 3).Draw(t, "names"), "/")
	}
	shown := 0
	rapid.Check(t, func(t *rapid.T) {
		for _, link := range []string{"app/x", "app/y", "app/d/x", "app/d/z"} {
			write(t, w.dir, files{link: "-> " + path(t, ".", "..", "../app-secrets", "$DIR", "$DIR/app")})
			defer os.Remove(filepath.Join(w.dir, link))
		}
		for range 20 {
			p := path(t, "app", "app/x", "app/d", "./app", ".", w.dir, w.abs("app"))
			got := w.text("read", args{Path: p}) + w.text("list", args{Path: p}) + w.text("grep", args{Path: p, Pattern: "."})
			if strings.Contains(got, "private") || strings.Contains(got, string(tool.ExecutionFailed)) {
				t.Fatalf("%q gave %s", p, got)
			}
			shown += strings.Count(got, "public")
		}
	})
	if shown == 0 {
		t.Error("no path led to a public file either")
	}
}

// The owner's rules were resolved at the start, and say nothing of a new target.
func TestShareDoesNotMoveFromUnderItsRules(t *testing.T) {
	w := newWorld(t, files{"v1/a": "public", "v2/a": "private", "app": "-> v1"}, "app=app", "late=late")
	must(t, os.Remove(w.abs("app")))
	write(t, w.dir, files{"app": "-> v2", "late": "-> v2"})
	w.expect("grep", args{Pattern: "p"}, "app/a:1:public")
	w.expectHidden("late/a")
}
