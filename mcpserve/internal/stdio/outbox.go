package stdio

import (
	"io"
	"sync"
)

const (
	// Past this backlog, progress is dropped.
	maxProgressBacklog = 256 << 10
	// Past this one, no more requests are read.
	maxBacklog = 4 << 20
	// letterOverhead is roughly what queueing a frame costs in memory.
	letterOverhead = 128
)

// An outbox writes frames in order.
type outbox struct {
	w      io.Writer
	broken func() // called when a write fails

	mu      sync.Mutex
	queue   []letter
	backlog int           // bytes queued or being written
	drained chan struct{} // nil while there is no backlog
	writing bool
}

type letter struct {
	data  []byte
	stale func() bool // if set, asked just before the write
}

// post never blocks.
func (o *outbox) post(l letter) {
	o.add(l)
	go o.flush()
}

// add only queues. The caller must see to a flush.
func (o *outbox) add(l letter) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, l)
	o.backlog += len(l.data) + letterOverhead
	if o.drained == nil {
		o.drained = make(chan struct{})
	}
}

// flush writes the queue, unless another goroutine is doing so.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writing || len(o.queue) == 0 {
		return
	}
	o.writing = true
	for len(o.queue) > 0 {
		l := o.queue[0]
		o.queue[0], o.queue = letter{}, o.queue[1:]
		o.mu.Unlock()
		if l.stale == nil || !l.stale() {
			if _, err := o.w.Write(l.data); err != nil {
				o.broken()
			}
		}
		o.mu.Lock()
		o.backlog -= len(l.data) + letterOverhead
	}
	close(o.drained)
	o.drained, o.writing = nil, false
}

// behind returns nil if the backlog is within limit, and otherwise a channel
// that is closed once everything has been written.
func (o *outbox) behind(limit int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog <= limit {
		return nil
	}
	return o.drained
}
