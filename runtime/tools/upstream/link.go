package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/runtime/internal/child"
)

const (
	// stopGrace is allowed after the end of input, and again after SIGTERM.
	stopGrace = 150 * time.Millisecond
	// pingWait is how long an upstream that has missed a deadline has to
	// show that it is alive.
	pingWait = 5 * time.Second
)

var errWedged = errors.New("it stopped answering, even to ping")

// A link is one run of an upstream's program.
type link struct {
	proc    *child.Process
	journal *journal
	wire    *wire
	session *mcp.ClientSession // set by the handshake

	calls   flights
	changed atomic.Bool // the tool list is out of date
	doubts  chan time.Duration
	ended   chan struct{} // closed once the process is gone and its last words read
}

func newLink(life context.Context, proc *child.Process, j *journal) *link {
	l := &link{proc: proc, journal: j, doubts: make(chan time.Duration, 1), ended: make(chan struct{})}
	l.wire = newWire(life, proc.Stdout, l)
	return l
}

// isUp is false for a nil link.
func (l *link) isUp() bool { return l != nil && l.wire.life.Err() == nil }

// run serves the process's pipes until the wire is cut, and then ends it.
func (l *link) run() {
	var pipes sync.WaitGroup
	pipes.Go(func() { l.wire.send(l.proc.Stdin) })
	pipes.Go(func() { l.journal.follow(l.proc.Stderr) })

	<-l.wire.life.Done()
	l.proc.Stop(stopGrace)
	pipes.Wait()
	l.proc.Close()
	l.journal.close()
	close(l.ended)
}

// doubt has the upstream killed unless it answers a ping within patience.
func (l *link) doubt(patience time.Duration) {
	select {
	case l.doubts <- patience:
	default:
	}
}

// watch settles doubts for as long as the link is up.
func (l *link) watch() {
	for {
		select {
		case patience := <-l.doubts:
			ctx, cancel := context.WithTimeout(l.wire.life, patience)
			// Even an error is a sign of life: newer revisions have no ping.
			if err := l.session.Ping(ctx, nil); errors.Is(err, context.DeadlineExceeded) {
				l.wire.cut(errWedged)
			}
			cancel()
		case <-l.wire.life.Done():
			_ = l.session.Close() // the wire's Close cannot fail
			return
		}
	}
}

// sent implements [observer].
func (l *link) sent(ctx context.Context, req *jsonrpc.Request) { l.calls.sent(ctx, req.ID) }

// received implements [observer]. The SDK would handle notifications only
// after it had delivered the result that follows them, which would lose the
// last progress and hide a tool that the call has just added.
func (l *link) received(msg jsonrpc.Message) (forward bool) {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		l.calls.answered(msg)
	case *jsonrpc.Request:
		switch msg.Method {
		case "notifications/progress":
			l.calls.progress(msg.Params)
		case "notifications/tools/list_changed":
			l.changed.Store(true)
			return true
		}
		return msg.IsCall()
	}
	return true
}

// noise implements [observer].
func (l *link) noise(line []byte) { l.journal.note("stdout", line) }

// abandon ends the link, and returns cause with how the process ended and its
// last words.
func (l *link) abandon(cause error) error {
	l.wire.cut(cause)
	<-l.ended
	_, how := l.proc.Exit()
	if words := l.journal.lastWords(); words != "" {
		return fmt.Errorf("%w (%w); stderr: %s", cause, how, words)
	}
	return fmt.Errorf("%w (%w)", cause, how)
}

// describe turns the SDK's error for a request into one fit for the log.
func (l *link) describe(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The SDK closes the wire itself when a handshake fails.
	if cause := context.Cause(l.wire.life); cause != nil && !errors.Is(cause, errHungUp) {
		return cause
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return fmt.Errorf("error %d: %w", refusal.Code, &jsonrpc.Error{Code: refusal.Code, Message: l.journal.excerpt(refusal.Message)})
	}
	return errors.New(l.journal.excerpt(err.Error()))
}
