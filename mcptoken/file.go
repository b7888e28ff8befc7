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

// readSmallFile reads a regular file of at most maxFileSize bytes. It returns
// the file's information whenever it has it, even with an error, so that the
// caller can say what is wrong.
func readSmallFile(path string) ([]byte, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|openNoFollowNoWait, 0)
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

// draft is the path at which a file is written before it is put in place.
// Writers hold the lock, so they can all use this one path, and whatever a
// killed writer left is easy to find.
func (d Dir) draft() string { return d.file(".draft") }

// change runs edit under the directory's lock, and then syncs the directory. It
// removes any draft before and after. The lock is released if the process dies.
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
	_ = os.Remove(d.draft()) // If this fails, the next change reports it.
	if err != nil {
		return err
	}
	return dir.Sync()
}

// install writes content to path atomically. place is [os.Link] to keep an
// existing file, or [os.Rename] to replace it.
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
	if err := f.Chmod(0o600); err != nil { // The umask may have narrowed the mode.
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Mode() != 0o600 {
		return fmt.Errorf("this file system turns mode 0600 into %s", octal(info.Mode()))
	}
	if _, err := f.Write(content); err != nil {
		return err
	}
	return f.Sync()
}

// removeDraftOf removes the draft if it is a hard link to file. That happens when
// a writer is killed just after it has linked the draft into place. It takes the
// lock, since a live writer's draft can have the inode of a file just replaced.
func (d Dir) removeDraftOf(file fs.FileInfo) {
	if draft, err := os.Lstat(d.draft()); err == nil && os.SameFile(draft, file) {
		_ = d.change(func() error { return nil }) // A read-only directory is no reason to refuse the file.
	}
}
