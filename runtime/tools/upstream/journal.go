package upstream

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tools/external"
)

const (
	// linesPerSecond is how many of an upstream's lines the log takes.
	linesPerSecond = 200
	// flushWait bounds the wait for a log that nobody is reading.
	flushWait = 100 * time.Millisecond
)

// A journal passes an upstream's own words to the owner's log. It drops
// lines rather than keep the upstream waiting.
type journal struct {
	log     *slog.Logger
	secrets redact.Secrets
	tail    child.Tail
	queue   chan entry
	flushed chan struct{}
	dropped atomic.Int64 // since the log last said so

	mu     sync.Mutex
	closed bool
	second time.Time // when the current allowance began
	taken  int       // of that allowance
}

type entry struct{ stream, text string }

// newJournal starts a journal, which the caller must close.
func newJournal(host external.Host, name string) *journal {
	j := &journal{
		log:     host.Log.With("upstream", name),
		secrets: host.Secrets,
		queue:   make(chan entry, linesPerSecond),
		flushed: make(chan struct{}),
	}
	go j.write()
	return j
}

// follow notes each line of stderr, until it ends.
func (j *journal) follow(stderr io.Reader) {
	lines := bufio.NewReaderSize(io.TeeReader(stderr, &j.tail), child.Window)
	for {
		line, err := lines.ReadSlice('\n')
		j.note("stderr", line)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

func (j *journal) note(stream string, line []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if now := time.Now(); now.Sub(j.second) >= time.Second {
		j.second, j.taken = now, 0
	}
	if j.closed || j.taken == linesPerSecond || len(j.queue) == cap(j.queue) {
		j.dropped.Add(1)
		return
	}
	if text := j.excerpt(string(line[:min(len(line), child.Window)])); text != "" {
		j.queue <- entry{stream: stream, text: text}
		j.taken++
	}
}

func (j *journal) write() {
	defer close(j.flushed)
	for e := range j.queue {
		j.log.Info("upstream output", e.stream, e.text)
		if len(j.queue) == 0 && j.dropped.Load() > 0 {
			j.log.Warn("an upstream said more than the log takes", "dropped_lines", j.dropped.Swap(0))
		}
	}
}

func (j *journal) close() {
	j.mu.Lock()
	j.closed = true
	close(j.queue)
	j.mu.Unlock()
	select {
	case <-j.flushed:
	case <-time.After(flushWait):
	}
}

// excerpt makes the upstream's words fit for the log.
func (j *journal) excerpt(words string) string { return child.Head(j.secrets, words) }

// lastWords returns the end of stderr.
func (j *journal) lastWords() string { return j.tail.Text(j.secrets) }
