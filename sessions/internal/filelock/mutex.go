package filelock

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"
)

// A Mutex is a lock that is waited for. Goroutines queue in Go, and only the
// first of them waits in the kernel.
//
// It takes two bytes. The next in line holds the first, a turnstile, while it
// waits for the second, so a process that has just released the lock cannot
// snatch it back and starve the others.
type Mutex struct {
	path      string
	turnstile int64
	queue     chan struct{}
	held      *Lock
}

// NewMutex returns a mutex on the bytes at offset and offset+1. It does no I/O.
func NewMutex(path string, offset int64) *Mutex {
	return &Mutex{path: path, turnstile: offset, queue: make(chan struct{}, 1)}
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
	if err = m.pass(tryLock); errors.Is(err, ErrHeld) {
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

// wait blocks in the kernel, which cannot be interrupted. A wait that is given
// up keeps its place in the queue until it ends, so there is at most one.
func (m *Mutex) wait(ctx context.Context) error {
	result := make(chan error)
	go func() {
		err := m.pass(waitLock)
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

func (m *Mutex) pass(command int) error {
	if err := m.held.set(command, unix.F_WRLCK, m.turnstile, 1); err != nil {
		return err
	}
	if err := m.held.set(command, unix.F_WRLCK, m.turnstile+1, 1); err != nil {
		return err
	}
	return m.held.set(tryLock, unix.F_UNLCK, m.turnstile, 1)
}
