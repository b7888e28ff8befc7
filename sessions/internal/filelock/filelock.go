// Package filelock locks single bytes of a file, against other processes and
// other goroutines alike. The kernel drops a lock when its process dies, and
// the file stays empty, so there is never anything to clean up.
package filelock

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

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

// MutexBytes is how much of the file a [Mutex] takes.
const MutexBytes = 2 * partBytes

// partBytes is more than any process id.
const partBytes = 1 << 32

// A Mutex is a lock that is waited for. Goroutines queue in Go, and only the
// first of them waits in the kernel.
//
// It has two parts. The next in line holds the first, a turnstile, while it
// waits for the second, so a process that has just released the lock cannot
// snatch it back and starve the others.
//
// The kernel does not say who has this kind of lock, but it does say how long
// the lock is. So a process locks as many bytes of a part as its id.
type Mutex struct {
	path      string
	turnstile int64
	pid       int64
	queue     chan struct{}
	held      *Lock
}

// NewMutex returns a mutex on the [MutexBytes] from offset. It does no I/O.
func NewMutex(path string, offset int64) *Mutex {
	return &Mutex{path: path, turnstile: offset, pid: int64(os.Getpid()), queue: make(chan struct{}, 1)}
}

// Holder returns the id of the process that the others are waiting for, or 0 if
// it finds none. That may be one that was stopped in the turnstile.
func (m *Mutex) Holder() int {
	for _, part := range []int64{m.turnstile + partBytes, m.turnstile} {
		if pid, err := lengthAt(m.path, part); err == nil && pid != 0 {
			return int(pid)
		}
	}
	return 0
}

// Lock waits for the mutex, or for ctx to end.
func (m *Mutex) Lock(ctx context.Context) error {
	select {
	case m.queue <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	var err error
	if m.held, err = open(m.path); err != nil {
		<-m.queue
		return err
	}
	err = m.acquire(tryLock)
	if errors.Is(err, ErrHeld) {
		return m.wait(ctx)
	}
	if err != nil {
		m.Unlock()
	}
	return err
}

// Unlock releases the mutex.
func (m *Mutex) Unlock() {
	m.held.Release()
	<-m.queue
}

// wait acquires the mutex on another goroutine, since a wait in the kernel
// cannot be interrupted. If ctx ends first, that goroutine keeps its place in
// the queue and unlocks when it gets the mutex, so such goroutines cannot pile
// up.
func (m *Mutex) wait(ctx context.Context) error {
	result := make(chan error)
	go func() {
		err := m.acquire(waitLock)
		select {
		case result <- err:
		case <-ctx.Done():
			m.Unlock()
		}
	}()
	select {
	case err := <-result:
		if err != nil {
			m.Unlock()
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// acquire locks the turnstile, then the mutex's own part, and then unlocks the
// turnstile. command is tryLock or waitLock.
func (m *Mutex) acquire(command int) error {
	if err := m.held.set(command, unix.F_WRLCK, m.turnstile, m.pid); err != nil {
		return err
	}
	if err := m.held.set(command, unix.F_WRLCK, m.turnstile+partBytes, m.pid); err != nil {
		return err
	}
	return m.held.set(tryLock, unix.F_UNLCK, m.turnstile, m.pid)
}
