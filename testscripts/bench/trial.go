package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
)

// A trial is to a row what a testing.T is to a test, and serves as a host.T.
// Only the row's own goroutine may use it.
type trial struct {
	dirs
	ctx      context.Context
	name     string
	cleanups []func()
	failed   bool
}

func (t *trial) run(measure func(*trial) []line) (lines []line, ok bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(t.cleanups) {
				cleanup()
			}
		}()
		lines = measure(t)
	}()
	<-done
	return lines, !t.failed
}

func (t *trial) Helper() {}

func (t *trial) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *trial) Errorf(format string, args ...any) {
	t.failed = true
	if t.ctx.Err() == nil { // an interrupt stops the servers too
		fmt.Fprintf(os.Stderr, "%s: FAILED: %s\n", t.name, fmt.Sprintf(format, args...))
	}
}

func (t *trial) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

func (t *trial) TempDir() string {
	dir, err := os.MkdirTemp(t.work, t.name)
	t.must(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (t *trial) must(err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}
