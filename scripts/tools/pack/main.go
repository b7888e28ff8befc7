// Command pack archives directories reproducibly, which no flags of tar do on
// both Linux and macOS.
//
//	pack CHECKSUMS DIR...
//
// It writes DIR.tar.gz beside the file CHECKSUMS, lists it there as sha256sum
// would, and prints the path of each file that it wrote.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "Usage: pack CHECKSUMS DIR...")
		os.Exit(2)
	}
	if err := pack(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func pack(checksumFile string, dirs []string) error {
	var checksums []byte
	for _, dir := range dirs {
		content, err := archive(dir)
		if err != nil {
			return err
		}
		name := filepath.Base(dir) + ".tar.gz"
		if err := save(filepath.Join(filepath.Dir(checksumFile), name), content); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return save(checksumFile, checksums)
}

func save(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	fmt.Println(path)
	return nil
}

// archive leaves out dot-files, which editors and file managers strew about.
func archive(dir string) ([]byte, error) {
	var buf bytes.Buffer
	zw := gzip.NewWriter(&buf)
	tw := tar.NewWriter(zw)
	parent := os.DirFS(filepath.Dir(dir))
	err := fs.WalkDir(parent, filepath.Base(dir), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || strings.Contains(name, "/.") {
			return err
		}
		return add(tw, parent, name, entry)
	})
	err = errors.Join(err, tw.Close(), zw.Close())
	return buf.Bytes(), err
}

// add keeps only a file's name, its content and whether it can be run.
func add(tw *tar.Writer, fsys fs.FS, name string, entry fs.DirEntry) error {
	header := &tar.Header{Name: name, Mode: 0o755, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	if entry.IsDir() {
		header.Name, header.Typeflag = name+"/", tar.TypeDir
		return tw.WriteHeader(header)
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	if info.Mode()&0o100 == 0 {
		header.Mode = 0o644
	}
	content, err := fs.ReadFile(fsys, name)
	if err != nil {
		return err
	}
	header.Size = int64(len(content))
	if err := tw.WriteHeader(header); err != nil {
		return err
	}
	_, err = tw.Write(content)
	return err
}
