package stdio

import (
	"io"
	"sync"
)

const (
	// maxProgressBacklog is the backlog beyond which progress is dropped.
	maxProgressBacklog = 256 << 10
	// maxBacklog is the backlog beyond which no more requests are read.
	maxBacklog = 4 << 20
	// frameOverhead is roughly what queueing a frame costs in memory.
	frameOverhead = 128
)

// An outbox queues frames and writes them in order, in the background, so that
// a client that reads slowly holds up no work.
type outbox struct {
	w            io.Writer
	onWriteError func()

	mu      sync.Mutex
	queue   []outFrame
	backlog int           // This counts the bytes that are queued or being written.
	drained chan struct{} // It is nil while there is no backlog.
}

// An outFrame is one encoded frame in the outbox.
type outFrame struct {
	data  []byte
	stale func() bool // If set, it is called just before the write, and true drops the frame.
}

// post queues m. It never blocks.
func (o *outbox) post(m outFrame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, m)
	o.backlog += len(m.data) + frameOverhead
	if o.drained == nil {
		o.drained = make(chan struct{})
		go o.drain()
	}
}

func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		m := o.queue[0]
		o.queue[0], o.queue = outFrame{}, o.queue[1:]
		o.mu.Unlock()
		if m.stale == nil || !m.stale() {
			if _, err := o.w.Write(m.data); err != nil {
				o.onWriteError()
			}
		}
		o.mu.Lock()
		o.backlog -= len(m.data) + frameOverhead
	}
	close(o.drained)
	o.drained = nil
}

// backlogOver returns nil if the backlog is within limit, and otherwise a channel
// that is closed once everything has been written.
func (o *outbox) backlogOver(limit int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog <= limit {
		return nil
	}
	return o.drained
}
