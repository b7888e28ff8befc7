package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Call is a request that has been read and not yet answered.
type Call struct {
	conn   *Conn
	method string
	id     json.RawMessage
	extra  *mcp.RequestExtra // how a handler finds its Call

	ctx      context.Context
	cancel   context.CancelCauseFunc
	admitted chan struct{}
	admit    func()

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
	if json.Unmarshal(c.id, &text) != nil {
		return string(c.id)
	}
	return text
}

// Admit lets the next frame be read. Until a handler calls it or returns, it
// sees the world as the requests before its own left it; so it must not block.
func (c *Call) Admit() { c.admit() }

// Progress sends a notification, numbered in order, unless the call is over.
// It never blocks: when the client is behind, all but the first are dropped.
func (c *Call) Progress(token any, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answered || c.ctx.Err() != nil || c.progress > 0 && c.conn.out.behind(maxProgressBacklog) != nil {
		return
	}
	c.progress++
	data, err := json.Marshal(struct {
		Version string                         `json:"jsonrpc"`
		Method  string                         `json:"method"`
		Params  mcp.ProgressNotificationParams `json:"params"`
	}{"2.0", "notifications/progress", mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(c.progress), Message: message}})
	if err == nil {
		c.conn.out.post(letter{data: append(data, '\n'), stale: c.cancelled})
	}
}

func (c *Call) cancelled() bool { return errors.Is(context.Cause(c.ctx), ErrCancelled) }

// close ends the call's progress, so that none can follow its answer.
func (c *Call) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered = true
	c.cancel(nil)
}
