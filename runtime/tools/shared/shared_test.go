package shared_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"
)

func TestPathForms(t *testing.T) {
	w := newWorld(t, files{"real/sub/é x.txt": "hello", "link": "-> real"}, "app=link")
	for _, dir := range []string{"app", "app/", "./app", "app//", "app/.", w.abs("link"), w.abs("real") + "/"} {
		w.expect("list", args{Path: dir}, "app/sub/é x.txt")
		w.expect("read", args{Path: dir + "/sub/é x.txt"}, "1\thello")
	}
	for _, none := range []string{"", ".", "./"} {
		w.expect("list", args{Path: none}, "app/")
		w.expect("grep", args{Path: none, Pattern: "hello"}, "app/sub/é x.txt:1:hello")
	}
}

func TestLocateSaysNothingOfTheOutside(t *testing.T) {
	w := newWorld(t, files{"app/a": "", "app-secrets/a": ""}, "app=app", "wiki=wiki")
	locate := w.tools[0].Locate
	nowhere := locate("unknown/a")
	if _, err := os.Lstat(nowhere); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("Lstat(%q): %v", nowhere, err)
	}
	for _, arg := range []string{"", "/", "a", "app/..", "app/x/../a", `"app/\x2e\x2e/app/a"`, "app/a\x00", "app-secrets/a", w.abs("app-secrets/a"), w.dir} {
		if got := locate(arg); got != nowhere {
			t.Errorf("Locate(%q) = %q", arg, got)
		}
	}
}

func TestMissingShareHarmsNoOther(t *testing.T) {
	w := newWorld(t, files{"app/a": "hit", "file": "hit"}, "gone=gone", "file=file", "app=app")
	w.expectHidden("gone")
	w.expectHidden("file")
	w.expect("list", args{}, "app/")
	w.expect("grep", args{Pattern: "hit"}, "app/a:1:hit")

	write(t, w.dir, files{"gone/b": "hit"})
	w.expect("list", args{}, "app/", "gone/")
}

func TestNestedShares(t *testing.T) {
	w := newWorld(t, files{
		"app/.git/HEAD":  "",
		"app/.gitignore": "logs/\n*.log\n",
		"app/README":     "top",
		"app/logs/a.log": "log",
		"app/docs/a.md":  "doc",
		"app/docs/b.log": "log",
		"app/docs/up":    "-> ../README",
	}, "app=app", "docs=app/docs", "logs=app/logs")
	w.expect("list", args{Path: "docs"}, "docs/a.md")
	w.expect("list", args{Path: "app/docs"}, "app/docs/a.md", "app/docs/up")
	w.expect("list", args{Path: w.abs("app/docs")}, "docs/a.md")
	w.expectHidden("docs/up")
	w.expect("read", args{Path: w.abs("app/docs/up")}, "1\ttop")
	w.expectHidden("app/logs/a.log")
	w.expect("read", args{Path: "logs/a.log"}, "1\tlog")
	w.expect("read", args{Path: w.abs("app/logs/a.log")}, "1\tlog")
}

func TestShareOfTheWholeDisk(t *testing.T) {
	w := newWorld(t, files{"app/a": "hit", "app/b": "", "app/.gitignore": "b"}, "all=/")
	w.expect("grep", args{Path: w.abs("app"), Pattern: "hit"}, "all"+w.abs("app/a")+":1:hit")
	w.expectHidden("all" + w.abs("app/b"))
}

func TestNamesCannotForgeLines(t *testing.T) {
	w := newWorld(t, files{"app/a\napp:1:forged": "hit", "app/b\u2028\x1b": "hit"})
	first, second := `"app/a\napp:1:forged"`, `"app/b\u2028\x1b"`
	w.expect("list", args{Path: "app"}, first, second)
	w.expect("grep", args{Pattern: "hit"}, first+":1:hit", second+":1:hit")
	w.expect("read", args{Path: first}, "1\thit")
}

func TestCancelledCallsStop(t *testing.T) {
	w := newWorld(t, files{"app/a": "hit"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, a := range map[string]args{"list": {Path: "app"}, "read": {Path: "app/a"}, "grep": {Path: "app", Pattern: "hit"}} {
		if _, err := w.judged(name, a)(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoDescriptorIsLeft(t *testing.T) {
	tree := files{"app/.gitignore": "ignored", "app/d/ignored": "", "app/link": "-> d0/f", "app/dir": "-> d0", "app/bad": "-> d/ignored"}
	for i := range 300 {
		tree[fmt.Sprintf("app/d%d/f", i)] = strings.Repeat("hit\n", 100)
	}
	w := newWorld(t, tree)
	w.deny("shared_read(app/d1)")
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // finalizers would close what leaked
	exercise := func() (open int) {
		for _, path := range []string{"app", "app/link", "app/dir", "app/bad", "app/d1", "app/d0/f/x", "app/d0/none"} {
			w.text("list", args{Path: path})
			w.text("read", args{Path: path})
			w.text("grep", args{Path: path, Pattern: "hit"})
			w.text("grep", args{Path: path, Pattern: "miss"})
		}
		fds, err := os.Open("/dev/fd")
		must(t, err)
		defer fds.Close()
		names, err := fds.Readdirnames(0)
		must(t, err)
		return len(names)
	}
	if before, after := exercise(), exercise(); after > before {
		t.Errorf("open descriptors went from %d to %d", before, after)
	}
}
