package stdio

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	maxCalls = 256
	// maxWeight bounds the sum of [line.weight] over the calls in flight.
	maxWeight = 20 << 20
	// A frame of at most lightWeight always has room, so a client can always cancel.
	lightWeight = 16 << 10
)

// receive handles one line. It returns a new call if the line is a request that
// was accepted, and otherwise nil.
func (c *Conn) receive(l line) *Call {
	f, problem := decode(l, c.hasRoom(l.weight()))
	switch {
	case problem != nil:
		c.refuse(l.id, problem)
	case f.isResponse(): // The server sends no requests, so it expects no responses.
	case f.ID != nil:
		return c.open(f, l.weight())
	case f.Method == methodCancelled: // All other notifications are ignored.
		c.cancel(f)
	}
	return nil
}

// hasRoom reports whether a frame may join the calls in flight. One that may not
// is refused, not kept waiting, since a cancellation may be behind it.
func (c *Conn) hasRoom(weight int) bool {
	if weight <= lightWeight {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.weight+weight <= maxWeight
}

// refuse answers a frame with an error. The reply's id is null if the frame was
// not JSON, or if its id is unusable or belongs to a request in flight.
func (c *Conn) refuse(rawID json.RawMessage, problem *Error) {
	id, usable := parseID(rawID)
	if !usable || problem.Code == jsonrpc.CodeParseError || c.lookup(id) != nil {
		rawID = nil
	}
	c.out.post(outFrame{data: encodeReply(rawID, nil, problem)})
}

func (c *Conn) open(f frame, weight int) *Call {
	id, _ := parseID(f.ID) // decode has checked it.
	call := &Call{Params: f.Params, conn: c, Method: f.Method, id: id, rawID: f.ID, weight: weight}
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
	case len(c.byID) >= maxCalls && c.countsTowardsLimit(call):
		return invalidRequest("too many calls in flight: the limit is 256")
	}
	call.ctx, call.cancel = context.WithCancelCause(c.ctx)
	c.byID[call.id] = call
	c.weight += call.weight
	c.inFlight.Add(1)
	if !c.watching {
		c.watching = true
		time.AfterFunc(checkInterval, c.watch)
	}
	return nil
}

// countsTowardsLimit reports whether a call is subject to maxCalls. The tool
// that cancels is not, nor is a request such as ping, which is answered before
// the next is read.
func (c *Conn) countsTowardsLimit(call *Call) bool {
	if call.Method != methodCallTool {
		return call.Method == methodListen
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
	_ = json.Unmarshal(f.Params, &params) // A malformed cancellation names no call.
	id, _ := parseID(params.RequestID)
	call := c.lookup(id)
	if call == nil || call.ctx.Err() != nil {
		return
	}
	call.cancel(ErrCancelled)
	if call.Method == methodListen {
		c.toSDK(&jsonrpc.Request{Method: f.Method, Params: f.Params})
	}
}
