// Package feed is a growing list that tests can wait on, in place of sleeping.
package feed

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// Patience bounds every wait in the harness. Only a failing test uses it up.
const Patience = 60 * time.Second

// The ways in which a wait can fail.
var (
	ErrClosed  = errors.New("the stream ended first")
	ErrTimeout = errors.New("gave up waiting")
)

// A Feed is safe for concurrent use. The zero Feed is empty and open.
type Feed[T any] struct {
	mu      sync.Mutex
	items   []T
	closed  bool
	changed chan struct{}
}

// Add appends an item.
func (f *Feed[T]) Add(item T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.items = append(f.items, item)
	f.wake()
}

// Close fails the waits that nothing added so far satisfies.
func (f *Feed[T]) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.wake()
}

// All returns the items so far, which the caller must not change.
func (f *Feed[T]) All() []T {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.items)
}

// Await returns the first matching item at or after index from, and its
// index. match sees each item once, in order.
func (f *Feed[T]) Await(from int, match func(T) bool) (item T, index int, err error) {
	timeout := time.After(Patience)
	for {
		items, closed, changed := f.watch()
		for ; from < len(items); from++ {
			if match(items[from]) {
				return items[from], from, nil
			}
		}
		if closed {
			return item, 0, ErrClosed
		}
		select {
		case <-changed:
		case <-timeout:
			return item, 0, ErrTimeout
		}
	}
}

// Wait waits until done is closed.
func Wait(done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-time.After(Patience):
		return ErrTimeout
	}
}

// Poll waits for a change that sends no event, such as a file appearing or
// another program's child dying.
func Poll(ready func() bool) error {
	for deadline := time.Now().Add(Patience); !ready(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return ErrTimeout
		}
	}
	return nil
}

func (f *Feed[T]) watch() (items []T, closed bool, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	return f.items, f.closed, f.changed
}

func (f *Feed[T]) wake() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}
