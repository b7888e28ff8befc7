package mcptoken

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// newDir names a state directory that does not exist yet.
func newDir(tb testing.TB) Dir { return Dir(filepath.Join(tb.TempDir(), "state")) }

func withToken(tb testing.TB) (Dir, string) {
	tb.Helper()
	d := newDir(tb)
	token, err := d.Create()
	must(tb, err)
	return d, token
}

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one with %q", err, phrase)
		}
	}
}

func expectFiles(t *testing.T, d Dir, want ...string) {
	t.Helper()
	files, err := fs.Glob(os.DirFS(string(d)), "*")
	if err != nil || !slices.Equal(files, want) {
		t.Errorf("the directory holds %q (%v), want %q", files, err, want)
	}
}

func expectMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}
