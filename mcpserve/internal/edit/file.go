package edit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"openprogram.internal/runtime/gate"
)

// ReadFile reads a regular file of at most limit bytes. Its errors give the
// cause alone, for the caller to put behind the file's name.
func ReadFile(name string, limit int64) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, WithoutPath(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("larger than %d KiB", limit>>10)
	}
	return data, WithoutPath(err)
}

// WithoutPath returns the cause of a [fs.PathError], and any other error as it is.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// SameFile reports whether two paths are equal, or lead to one file.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// A LockedFile is one that no other mcp-serve is editing. It need not exist.
type LockedFile struct {
	path string
	// The lock is on the directory, because the file itself is replaced.
	dir *os.File
}

// Lock waits for its turn at the file that an absolute path leads to, through
// any symlinks, and makes its directory if need be. The caller must close it.
func Lock(path string) (*LockedFile, error) {
	path, err := gate.RealPath(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.OpenFile(filepath.Dir(path), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
		switch {
		case err == nil:
			return &LockedFile{path: path, dir: dir}, nil
		case !errors.Is(err, syscall.EINTR):
			return nil, errors.Join(err, dir.Close())
		}
	}
}

// Replace writes the file atomically, with mode 0600: a crash leaves either the
// old content or all of the new.
func (f *LockedFile) Replace(data []byte) error {
	temp, err := os.CreateTemp(f.dir.Name(), "."+filepath.Base(f.path)+".*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Chmod(0o600), temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), f.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return f.dir.Sync()
}

func (f *LockedFile) Close() error { return f.dir.Close() }
