package mcptoken

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const maxFileSize = 4096

var (
	errNotRegular = errors.New("it is not a regular file")
	errTooLarge   = errors.New("it is too large")
)

// readSmall reads a small regular file. Even with an error, it describes what
// is at path if it can.
func readSmall(path string) ([]byte, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|openWarily, 0)
	if err != nil {
		info, statErr := os.Lstat(path)
		if statErr == nil && !info.Mode().IsRegular() {
			err = errNotRegular
		}
		return nil, info, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, info, errNotRegular
	case info.Size() > maxFileSize:
		return nil, info, errTooLarge
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(f, content)
	return content, info, err
}

// draft is where a file is written before it gets its name. The lock lets all
// writers use the one path, so what a killed writer left is easy to find.
func (d Dir) draft() string { return d.file(".draft") }

// change runs edit under the directory's lock, which dies with the process, and
// makes the outcome durable. There is no draft before or after it.
func (d Dir) change(edit func() error) error {
	dir, err := openLocked(string(d))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := os.Remove(d.draft()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = edit()
	_ = os.Remove(d.draft()) // if it stays, the next change reports it
	if err != nil {
		return err
	}
	return dir.Sync()
}

// install gives path the whole content or none of it. place is [os.Link] to
// keep an existing file, or [os.Rename] to replace it.
func (d Dir) install(path string, content []byte, place func(draft, path string) error) error {
	return d.change(func() error {
		if err := writePrivate(d.draft(), content); err != nil {
			return err
		}
		return place(d.draft(), path)
	})
}

func writePrivate(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Chmod(0o600); err != nil { // whatever the umask
		return err
	}
	if info, err := f.Stat(); err != nil {
		return err
	} else if info.Mode() != 0o600 {
		return fmt.Errorf("this file system turns mode 0600 into %s", octal(info.Mode()))
	}
	if _, err := f.Write(content); err != nil {
		return err
	}
	return f.Sync()
}

// dropDraftOf removes the second name that a file keeps if its writer is killed
// just after linking it.
func (d Dir) dropDraftOf(file fs.FileInfo) {
	if !hasOtherNames(file) {
		return
	}
	if draft, err := os.Lstat(d.draft()); err == nil && os.SameFile(draft, file) {
		_ = os.Remove(d.draft()) // a read-only directory is no reason to refuse the token
	}
}
