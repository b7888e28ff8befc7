package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const maxCalls = 256

// ErrNoReply is how a handler leaves its request unanswered.
var ErrNoReply = errors.New("no reply")

// A Call is a request that has been read and not yet answered.
type Call struct {
	conn   *Conn
	method string
	weight int
	id     jsonrpc.ID
	// These two are kept as they were written, since the SDK rounds large numbers.
	rawID, progressToken json.RawMessage

	ctx      context.Context
	cancel   context.CancelCauseFunc
	admit    sync.Once
	admitted chan struct{}

	mu       sync.Mutex
	progress int // This counts the notifications.
}

func newCall(conn *Conn, request frame, weight int) *Call {
	c := &Call{conn: conn, method: request.Method, weight: weight, rawID: request.ID, admitted: make(chan struct{})}
	c.id, _ = parseID(request.ID) // decode has checked it.
	var params struct {
		Meta struct {
			Token json.RawMessage `json:"progressToken"`
		} `json:"_meta"`
	}
	if json.Unmarshal(request.Params, &params) == nil && string(params.Meta.Token) != "null" {
		c.progressToken = params.Meta.Token
	}
	return c
}

// Context ends when the client cancels the request, with the cause
// [ErrCancelled], or when the connection ends.
func (c *Call) Context() context.Context { return c.ctx }

// ID is the request's id as text.
func (c *Call) ID() string {
	var text string
	if json.Unmarshal(c.rawID, &text) != nil {
		return string(c.rawID)
	}
	return text
}

// Check runs [Options.Check], and returns the error with which to refuse the
// call if that says so, or if too many calls are in flight. Only a handler that
// calls Admit needs it, since any other is done before the next frame is read.
func (c *Call) Check() *Error {
	refusal := c.conn.check()
	c.conn.mu.Lock()
	defer c.conn.mu.Unlock()
	if len(c.conn.byID) > maxCalls {
		return invalidRequest("too many calls in flight: the limit is 256")
	}
	return refusal
}

// Admit lets the connection read the next request. No frame is read until the
// handler calls it or returns, so the handler must not block before that.
func (c *Call) Admit() {
	c.admit.Do(func() {
		c.conn.mu.Lock()
		defer c.conn.mu.Unlock()
		c.conn.current = nil
		close(c.admitted)
	})
}

// Progress sends a notification, numbered in order, if the request asked for
// them and is not over. It never blocks: while the client is far behind in
// reading, only a call's first notification is kept.
func (c *Call) Progress(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progressToken == nil || c.ctx.Err() != nil || c.progress > 0 && c.conn.out.backlogOver(maxProgressBacklog) != nil {
		return
	}
	c.progress++
	c.conn.out.post(outFrame{data: encodeProgress(c.progressToken, c.progress, message), stale: c.cancelled})
}

func (c *Call) cancelled() bool { return errors.Is(context.Cause(c.ctx), ErrCancelled) }

// answer queues the reply after all of the call's progress, and frees the
// call's id for reuse.
func (c *Call) answer(result json.RawMessage, err error) {
	c.mu.Lock()
	c.cancel(nil)
	c.mu.Unlock()

	c.conn.forget(c)
	switch {
	case err == nil:
		c.conn.out.post(outFrame{data: encodeReply(c.rawID, withoutHTMLEscapes(result), nil)})
	case !errors.Is(err, ErrNoReply):
		c.conn.out.post(outFrame{data: encodeReply(c.rawID, nil, publicError(c.method, err))})
	}
	c.Admit()
	c.conn.inFlight.Done()
}

// publicError words a handler's or the SDK's error for the client. The SDK's
// messages quote the request, so only its codes and data are kept.
func publicError(method string, err error) *Error {
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	sdk, hasCode := errors.AsType[*jsonrpc.Error](err) // Only mistakes in the handshake have none.
	switch {
	case !hasCode && method == "initialize":
		return invalidRequest(`initialize takes a string "protocolVersion", and comes only once`)
	case !hasCode:
		return invalidRequest("initialize must come first")
	case sdk.Code == jsonrpc.CodeMethodNotFound:
		return &Error{Code: sdk.Code, Message: "method not found"}
	case sdk.Code == jsonrpc.CodeInvalidParams:
		return &Error{Code: sdk.Code, Message: `invalid params: a field of "params" or "_meta" is missing or is not valid`}
	case sdk.Code == jsonrpc.CodeInvalidRequest:
		return invalidRequest(`the method needs "params", or is a notification and takes no id`)
	default:
		return &Error{Code: sdk.Code, Message: sdk.Message, Data: sdk.Data}
	}
}
