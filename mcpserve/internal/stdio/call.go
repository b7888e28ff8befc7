package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A Call is a request that has been read and not yet answered.
type Call struct {
	Method string
	Params json.RawMessage

	conn   *Conn
	id     jsonrpc.ID
	rawID  json.RawMessage
	weight int

	ctx    context.Context
	cancel context.CancelCauseFunc
	admit  sync.Once

	mu       sync.Mutex
	answered bool
	progress int
}

// Context ends when the client cancels the request, with the cause
// [ErrCancelled], or when the connection ends.
func (c *Call) Context() context.Context { return c.ctx }

// ID is the request's id as text.
func (c *Call) ID() string {
	var text string
	if c.rawID[0] != '"' || json.Unmarshal(c.rawID, &text) != nil {
		return string(c.rawID)
	}
	return text
}

// Admit lets the connection read the next request. No frame is read until the
// handler calls it or returns, so the handler must not block before that.
func (c *Call) Admit() {
	c.admit.Do(func() { go c.conn.readAndServe() })
}

// Progress sends a notification, numbered in order, unless the call is over. It
// never blocks: while the client is far behind in reading, only a call's first
// notification is kept.
func (c *Call) Progress(token json.RawMessage, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answered || c.ctx.Err() != nil || c.progress > 0 && c.conn.out.backlogOver(maxProgressBacklog) != nil {
		return
	}
	c.progress++
	type params struct {
		Token    json.RawMessage `json:"progressToken"`
		Progress int             `json:"progress"`
		Message  string          `json:"message"`
	}
	data, err := json.Marshal(struct {
		Version string `json:"jsonrpc"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{"2.0", "notifications/progress", params{token, c.progress, message}})
	if err == nil {
		c.conn.out.post(outFrame{data: append(data, '\n'), stale: c.cancelled})
	}
}

func (c *Call) cancelled() bool { return errors.Is(context.Cause(c.ctx), ErrCancelled) }

// answer queues the reply after all of the call's progress, and frees the
// call's id for reuse. The caller must flush the outbox.
func (c *Call) answer(result json.RawMessage, err error) {
	c.mu.Lock()
	c.answered = true
	c.cancel(nil)
	c.mu.Unlock()

	c.conn.forget(c)
	switch {
	case err == nil:
		c.conn.out.add(outFrame{data: encodeReply(c.rawID, result, nil)})
	case !errors.Is(err, ErrNoReply):
		c.conn.out.add(outFrame{data: encodeReply(c.rawID, nil, publicError(err))})
	}
	c.Admit()
	c.conn.inFlight.Done()
}
