package shared

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"openprogram.internal/runtime/share"
)

const (
	maxWorkers = 8
	// Handing over files one by one would cost more than searching them.
	// Batches start small all the same, so that a few large files are shared out.
	maxBatchFiles = 32
	// How far the workers may run ahead of a slow file.
	maxBatchesAhead = 64
)

// A job adds what it has to say about one file to out.
type job func(ctx context.Context, file *share.Entry, out *page) error

// A batch is files that are next to each other in path order.
type batch struct {
	files []*share.Entry

	done chan struct{} // closed once out and err are set
	out  page
	err  error
}

func newBatch(size int) *batch {
	return &batch{files: make([]*share.Entry, 0, size), done: make(chan struct{})}
}

// inParallel does a job on each file in the scope, and joins the output in
// path order. It stops at the first error in that order, or with errEnough.
func (s *scope) inParallel(ctx context.Context, do job) (*page, error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	todo, inOrder := make(chan *batch, workers), make(chan *batch, maxBatchesAhead)
	for range workers {
		running.Go(func() {
			for b := range todo {
				b.run(ctx, do)
			}
		})
	}
	var walkErr error
	running.Go(func() {
		defer close(inOrder)
		defer close(todo)
		defer recoverInto(&walkErr)
		walkErr = s.inBatches(ctx, func(b *batch) {
			todo <- b
			select {
			case inOrder <- b:
			case <-ctx.Done():
			}
		})
	})

	joined := new(s.blank)
	for b := range inOrder {
		<-b.done
		for line := range bytes.Lines(b.out.lines) {
			if err := joined.add(string(line[:len(line)-1])); err != nil {
				return joined, err
			}
		}
		if b.err != nil {
			return joined, b.err
		}
	}
	if walkErr != nil {
		return joined, walkErr
	}
	return joined, ctx.Err()
}

// inBatches submits every batch that it starts, so that its files are released.
func (s *scope) inBatches(ctx context.Context, submit func(*batch)) error {
	b := newBatch(1)
	defer func() { submit(b) }()
	return s.walk(ctx, everyLevel, func(e *share.Entry) error {
		if e.IsDir() {
			return nil
		}
		e.Retain()
		b.files = append(b.files, e)
		if len(b.files) == cap(b.files) {
			submit(b)
			b = newBatch(min(cap(b.files)+1, maxBatchFiles))
		}
		return nil
	})
}

func (b *batch) run(ctx context.Context, do job) {
	defer close(b.done)
	defer recoverInto(&b.err)
	for _, file := range b.files {
		defer file.Release()
	}
	for _, file := range b.files {
		if b.err = ctx.Err(); b.err == nil {
			b.err = do(ctx, file, &b.out)
		}
		if b.err != nil {
			return
		}
	}
}

// recoverInto turns a panic into an error. The gate does that only for the
// goroutine that it runs a tool on.
func recoverInto(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
	}
}
