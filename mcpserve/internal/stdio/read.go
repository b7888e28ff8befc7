package stdio

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxCalls = 256

const (
	methodCallTool  = "tools/call"
	methodCancelled = "notifications/cancelled"
	// A listen stays open until it is cancelled, and the SDK alone handles it.
	methodListen = "subscriptions/listen"
)

// Read implements [mcp.Connection]. It answers bad frames itself. At the end
// of input it waits for Close, since the SDK stops writing once Read fails.
func (c *Conn) Read(context.Context) (jsonrpc.Message, error) {
	for c.ready() {
		l, err := readLine(c.lines)
		if err != nil {
			break
		}
		if len(l.data) == 0 && !l.tooLong {
			continue
		}
		if req := c.receive(l); req != nil {
			return req, nil
		}
	}
	close(c.inputEnded)
	<-c.closed
	return nil, io.EOF
}

// ready waits until the next frame may be read, and is false if none will be.
// Reading in step with the handlers keeps a cancellation ahead of the prompt
// behind it, and reading in step with the client keeps memory bounded.
func (c *Conn) ready() bool {
	if c.previous != nil {
		select {
		case <-c.previous.admitted:
		case <-c.ctx.Done():
		}
	}
	for waited := time.Duration(0); c.ctx.Err() == nil; waited += checkInterval {
		drained := c.out.behind(maxBacklog)
		if drained == nil || await(c.ctx, drained, checkInterval) {
			return true
		}
		if hungUp(c.in) {
			return false
		}
		if waited == 0 {
			c.opts.Log.Warn("the host is not reading stdout; no more requests are read until it does")
		}
	}
	return false
}

// receive returns the request that the SDK should see for a line, if any.
func (c *Conn) receive(l line) *jsonrpc.Request {
	f, problem := decode(l)
	switch {
	case problem != nil:
		c.refuse(l.id, problem)
	case f.isResponse(): // the server asks the client nothing
	case f.ID != nil:
		return c.open(f)
	case f.Method == methodCancelled:
		return c.cancel(f)
	case f.Method == "notifications/initialized" && !c.initialized:
		c.initialized = true
		return &jsonrpc.Request{Method: f.Method, Params: f.Params}
	}
	return nil
}

// refuse answers under the frame's id, unless that could be taken for the
// answer to a request in flight, or the frame was not JSON at all.
func (c *Conn) refuse(rawID json.RawMessage, problem *Error) {
	id, usable := parseID(rawID)
	if !usable || problem.Code == jsonrpc.CodeParseError || c.lookup(id) != nil {
		rawID = nil
	}
	c.out.post(letter{data: encodeReply(rawID, nil, problem)})
}

func (c *Conn) lookup(id jsonrpc.ID) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[id]
}

func (c *Conn) open(f frame) *jsonrpc.Request {
	id, _ := parseID(f.ID) // decode has checked it
	call := &Call{conn: c, method: f.Method, id: f.ID, extra: new(mcp.RequestExtra), admitted: make(chan struct{})}
	call.admit = sync.OnceFunc(func() { close(call.admitted) })
	if problem := c.register(id, call, f); problem != nil {
		c.refuse(f.ID, problem)
		return nil
	}
	switch c.previous = call; f.Method {
	case methodCallTool:
		c.check()
	case methodListen:
		call.Admit()
	}
	return &jsonrpc.Request{ID: id, Method: f.Method, Params: f.Params, Extra: call.extra}
}

func (c *Conn) register(id jsonrpc.ID, call *Call, f frame) *Error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
		return invalidRequest("the server is shutting down")
	case c.byID[id] != nil:
		return invalidRequest("that id belongs to a request in flight")
	case len(c.byID) >= maxCalls && c.limited(f):
		return invalidRequest("too many calls in flight: the limit is 256")
	}
	call.ctx, call.cancel = context.WithCancelCause(c.ctx)
	c.byID[id], c.byExtra[call.extra] = call, call
	c.inFlight.Add(1)
	if !c.watching {
		c.watching = true
		time.AfterFunc(checkInterval, c.watch)
	}
	return nil
}

// limited is false for requests that are answered before the next is read,
// such as ping, and for the tool that cancels.
func (c *Conn) limited(f frame) bool {
	if f.Method != methodCallTool {
		return f.Method == methodListen
	}
	var params map[string]json.RawMessage // a struct would also match "Name"
	var name string
	return json.Unmarshal(f.Params, &params) != nil || json.Unmarshal(params["name"], &name) != nil || name != c.opts.Unlimited
}

// cancel ends a call's context before the next frame is read.
func (c *Conn) cancel(f frame) *jsonrpc.Request {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	_ = json.Unmarshal(f.Params, &params) // a malformed cancellation names no call
	id, _ := parseID(params.RequestID)
	call := c.lookup(id)
	if call == nil || call.ctx.Err() != nil {
		return nil
	}
	call.cancel(ErrCancelled)
	if call.method == methodListen {
		return &jsonrpc.Request{Method: f.Method, Params: f.Params}
	}
	return nil
}
