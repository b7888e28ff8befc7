// Package filelock locks single bytes of a file, against other processes and
// other goroutines alike. The kernel drops a lock when its process dies, and
// the file stays empty, so there is never anything to clean up.
package filelock

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// ErrHeld means that someone else has the lock.
var ErrHeld = errors.New("lock is held")

// A Lock is one locked byte. The kernel ties a lock to an open file
// description, so each Lock opens the file for itself.
type Lock struct {
	fd   int // An os.File would let the garbage collector release the lock.
	path string
}

// Try locks the byte at offset, or returns [ErrHeld]. It creates the file if
// need be, but not its directory.
func Try(path string, offset int64) (*Lock, error) {
	l, err := open(path)
	if err != nil {
		return nil, err
	}
	if err := l.set(tryLock, unix.F_WRLCK, offset, 1); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// Held reports whether someone has locked the byte at offset. It takes no lock,
// so it never gets in the way of [Try].
func Held(path string, offset int64) (bool, error) {
	length, err := lengthAt(path, offset)
	return length != 0, err
}

// lengthAt returns the length of the lock that covers offset, or 0 if none does.
func lengthAt(path string, offset int64) (int64, error) {
	l, err := open(path)
	if err != nil {
		return 0, err
	}
	defer l.Release()
	region := unix.Flock_t{Type: unix.F_WRLCK, Whence: io.SeekStart, Start: offset, Len: 1}
	if err := unix.FcntlFlock(uintptr(l.fd), findLock, &region); err != nil {
		return 0, &fs.PathError{Op: "test lock", Path: path, Err: err}
	}
	if region.Type == unix.F_UNLCK {
		return 0, nil
	}
	return region.Len, nil
}

// Release gives the lock up. Call it once.
func (l *Lock) Release() {
	// Closing is not enough: a child between fork and exec shares the
	// description. Should the unlock fail, the close still follows.
	_ = l.set(tryLock, unix.F_UNLCK, 0, 0)
	_ = unix.Close(l.fd)
}

func open(path string) (*Lock, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		switch {
		case err == nil:
			return &Lock{fd, path}, nil
		case !errors.Is(err, unix.EINTR):
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// set changes the lock on a range. A length of 0 reaches to the end.
func (l *Lock) set(command int, kind int16, offset, length int64) error {
	region := unix.Flock_t{Type: kind, Whence: io.SeekStart, Start: offset, Len: length}
	for {
		err := unix.FcntlFlock(uintptr(l.fd), command, &region)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
			return ErrHeld
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "lock", Path: l.path, Err: err}
		}
	}
}
