package stdio

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const maxCalls = 256

// receive returns the call that a line opens, if it opens one.
func (c *Conn) receive(l line) *Call {
	f, problem := decode(l)
	switch {
	case problem != nil:
		c.refuse(l.id, problem)
	case f.isResponse(): // the server asks the client nothing
	case f.ID != nil:
		return c.open(f)
	case f.Method == methodCancelled: // no other notification changes anything
		c.cancel(f)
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

func (c *Conn) open(f frame) *Call {
	id, _ := parseID(f.ID) // decode has checked it
	call := &Call{Params: f.Params, conn: c, method: f.Method, id: id, rawID: f.ID}
	if problem := c.register(call); problem != nil {
		c.refuse(f.ID, problem)
		return nil
	}
	return call
}

func (c *Conn) register(call *Call) *Error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
		return invalidRequest("the server is shutting down")
	case c.byID[call.id] != nil:
		return invalidRequest("that id belongs to a request in flight")
	case len(c.byID) >= maxCalls && c.limited(call):
		return invalidRequest("too many calls in flight: the limit is 256")
	}
	call.ctx, call.cancel = context.WithCancelCause(c.ctx)
	c.byID[call.id] = call
	c.inFlight.Add(1)
	if !c.watching {
		c.watching = true
		time.AfterFunc(checkInterval, c.watch)
	}
	return nil
}

// limited is false for requests that are answered before the next is read,
// such as ping, and for the tool that cancels.
func (c *Conn) limited(call *Call) bool {
	if call.method != methodCallTool {
		return call.method == methodListen
	}
	var params struct {
		Name string `json:"name"`
	}
	return json.Unmarshal(call.Params, &params) != nil || params.Name != c.opts.Unlimited
}

// cancel ends a call's context before the next frame is read.
func (c *Conn) cancel(f frame) {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	_ = json.Unmarshal(f.Params, &params) // a malformed cancellation names no call
	id, _ := parseID(params.RequestID)
	call := c.lookup(id)
	if call == nil || call.ctx.Err() != nil {
		return
	}
	call.cancel(ErrCancelled)
	if call.method == methodListen {
		c.toSDK(&jsonrpc.Request{Method: f.Method, Params: f.Params})
	}
}
