package main

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestTrace(t *testing.T) {
	repo := t.TempDir()
	run := func(args ...string) string {
		t.Helper()
		out, err := git(repo, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	commit := func(files map[string]string) string {
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(repo, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		run("add", ".")
		run("commit", "-qm", "Commit")
		return run("rev-parse", "HEAD")
	}
	run("init", "-q")
	commit(map[string]string{"a b.go": "one\ntwo\n", "a_test.go": "test\n"})
	origin := commit(map[string]string{"a b.go": "one\nbug\ntwo\n"})
	commit(map[string]string{"a b.go": "above\none\nbug\ntwo\n", "a_test.go": "test\nmore\nand more\n"})
	fix := commit(map[string]string{"a b.go": "above\none\nfixed\ntwo\n", "a_test.go": "test\nother\n"})
	ofTheFirst := commit(map[string]string{"a b.go": "above\nuno\nfixed\ntwo\n"})

	got, err := trace(repo, fix)
	if want := (bug{fix, origin, []line{{"a b.go", 2}}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	for f, want := range map[finding]bool{{Path: "a b.go", Line: 5}: true, {Path: "a b.go", Line: 6}: false, {Path: "other.go", Line: 2}: false} {
		if got.isPointedAt(f) != want {
			t.Errorf("%v points at it: %t", f, !want)
		}
	}
	if _, err := trace(repo, ofTheFirst); !errors.Is(err, errNoOrigin) {
		t.Errorf("a line of the first commit gave %v", err)
	}

	clone := filepath.Join(t.TempDir(), "clone")
	if err := cloneAt(repo, origin, clone); err != nil {
		t.Fatal(err)
	}
	if _, err := git(clone, "cat-file", "-e", fix); err == nil {
		t.Error("the clone has the fix")
	}
}
