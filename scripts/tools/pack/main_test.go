package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packed returns the archive of a small tree made under a umask at a time.
func packed(t *testing.T, umask os.FileMode, modified time.Time) []byte {
	dir, out := filepath.Join(t.TempDir(), "app"), t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "docs"), 0o700))
	for name, mode := range map[string]os.FileMode{"run": 0o777, "docs/a.md": 0o666, "docs/.DS_Store": 0o666} {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte("text of "+name), mode&^umask))
		must(t, os.Chtimes(path, modified, modified))
	}
	must(t, pack(filepath.Join(out, "sums"), []string{dir}))
	content, err := os.ReadFile(filepath.Join(out, "app.tar.gz"))
	must(t, err)
	if sums, err := os.ReadFile(filepath.Join(out, "sums")); string(sums) != fmt.Sprintf("%x  app.tar.gz\n", sha256.Sum256(content)) {
		t.Errorf("the checksums are %q, %v", sums, err)
	}
	return content
}

func TestPack(t *testing.T) {
	content := packed(t, 0o077, time.Now())
	if !bytes.Equal(content, packed(t, 0o022, time.Unix(1e9, 0))) {
		t.Error("the umask or the time changed the archive")
	}
	zr, err := gzip.NewReader(bytes.NewReader(content))
	must(t, err)
	var got []string
	for tr := tar.NewReader(zr); ; {
		header, err := tr.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		text, err := io.ReadAll(tr)
		must(t, err)
		got = append(got, fmt.Sprintf("%s %o %s", header.Name, header.Mode, text))
	}
	want := []string{"app/ 755 ", "app/docs/ 755 ", "app/docs/a.md 644 text of docs/a.md", "app/run 755 text of run"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
