// Package stdio is the server's transport: JSON-RPC, one frame a line.
//
// It stands in for the SDK's own, which ends the connection on one bad line,
// drops replies at end of input, answers every cancelled request, puts no
// bound on calls, and hides a request's id from its handler. The SDK gets the
// requests that the handler leaves to it.
package stdio

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A [Call.Context] ends with one of these causes, or with [Options.Check]'s error.
var (
	ErrCancelled = errors.New("request cancelled")
	ErrClosed    = errors.New("connection closed")
)

const (
	checkInterval = 500 * time.Millisecond
	// finishGrace is how long calls may go on after the input has ended.
	finishGrace = 2 * time.Second
	// exitGrace bounds the clean-up of cancelled calls, and then the last writes.
	exitGrace = 2 * time.Second
)

// Options are the parts of a connection that the server decides.
type Options struct {
	// Handle answers a request. Its error should be an [*Error], [ErrNoReply]
	// or [ErrForSDK].
	Handle func(*Call) (json.RawMessage, error)
	// Check runs for each tool call, and twice a second while there is work.
	// An [*Error] refuses only the new call. Any other ends the connection,
	// and cancels every call with that cause.
	Check func() error
	// Busy, unless nil, reports whether work is going on that has outlasted its call.
	Busy func() bool
	// Unlimited names the tool that is exempt from the limit on calls in
	// flight, and from Check's refusals, so that a client can always cancel.
	Unlimited string
	Log       *slog.Logger
}

// A Conn is one client. To the SDK it is both the [mcp.Transport] and its one
// [mcp.Connection]; it starts reading when the SDK connects.
type Conn struct {
	opts  Options
	in    io.Reader
	lines *bufio.Reader
	out   outbox

	ctx        context.Context // This is the parent of every call's context.
	stop       context.CancelCauseFunc
	inputEnded chan struct{}
	closed     chan struct{}
	closeOnce  sync.Once

	sdkRequests chan *jsonrpc.Request

	mu       sync.Mutex
	byID     map[jsonrpc.ID]*Call
	weight   int // This is the sum over byID.
	inFlight sync.WaitGroup
	watching bool
}

// New returns a connection over in and out. It reads nothing yet.
func New(in io.Reader, out io.Writer, opts Options) *Conn {
	c := &Conn{
		opts:        opts,
		in:          in,
		lines:       bufio.NewReaderSize(in, 64<<10),
		inputEnded:  make(chan struct{}),
		closed:      make(chan struct{}),
		byID:        make(map[jsonrpc.ID]*Call),
		sdkRequests: make(chan *jsonrpc.Request),
	}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	c.out = outbox{w: out, onWriteError: func() { c.stop(ErrClosed) }}
	return c
}

// Wait returns when the connection is over: the input has ended, the output
// is closed, ctx has ended, or [Options.Check] has failed, with that error.
// Calls still in flight are cancelled, and answered if that can be done soon.
func (c *Conn) Wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { c.stop(ErrClosed) })()
	idle := make(chan struct{})
	select {
	case <-c.inputEnded:
	case <-c.ctx.Done():
	}
	c.mu.Lock() // With the lock held, no call is in the middle of being registered.
	go func() { c.inFlight.Wait(); close(idle) }()
	c.mu.Unlock()

	await(c.ctx, idle, finishGrace)
	c.stop(ErrClosed)
	await(context.Background(), idle, exitGrace)
	if drained := c.out.backlogOver(0); drained != nil && !await(context.Background(), drained, exitGrace) {
		c.opts.Log.Warn("the host is not reading stdout, so the last replies are lost")
	}
	_ = c.Close() // It cannot fail.
	if cause := context.Cause(c.ctx); !errors.Is(cause, ErrClosed) {
		return cause
	}
	return nil
}

// await reports whether event came before ctx ended and within limit.
func await(ctx context.Context, event <-chan struct{}, limit time.Duration) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}

// watch ends the connection if the client has gone or [Options.Check] fails. It
// repeats for as long as there is any work.
func (c *Conn) watch() {
	c.mu.Lock()
	c.watching = (len(c.byID) > 0 || c.opts.Busy != nil && c.opts.Busy()) && c.ctx.Err() == nil
	watching := c.watching
	c.mu.Unlock()
	if !watching {
		return
	}
	if hungUp(c.out.w) {
		c.stop(ErrClosed)
	}
	_ = c.check() // There is no new call to refuse.
	time.AfterFunc(checkInterval, c.watch)
}

// check runs [Options.Check]. It returns an error that refuses one call, and
// ends the connection on any other.
func (c *Conn) check() (refusal *Error) {
	err := c.opts.Check()
	refusal, isRefusal := errors.AsType[*Error](err)
	if err != nil && !isRefusal {
		c.stop(err)
	}
	return refusal
}

// Context ends when the connection does, with the cause that its calls are given.
func (c *Conn) Context() context.Context { return c.ctx }

func (c *Conn) lookup(id jsonrpc.ID) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[id]
}

func (c *Conn) forget(call *Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byID, call.id)
	c.weight -= call.weight
}
