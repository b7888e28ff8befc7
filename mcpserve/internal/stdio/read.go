package stdio

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	methodCallTool  = "tools/call"
	methodCancelled = "notifications/cancelled"
	// A listen stays open until it is cancelled, and the SDK alone handles it.
	methodListen = "subscriptions/listen"
)

// readAndServe reads up to the next request, and serves it on this goroutine.
//
// The next reader is started only by [Call.Admit], so one goroutine reads at a
// time. That keeps a cancellation ahead of the prompt that follows it.
func (c *Conn) readAndServe() {
	growStack(0)
	if call := c.nextCall(); call != nil {
		c.serve(call)
	} else {
		close(c.inputEnded)
	}
}

func (c *Conn) serve(call *Call) {
	result, err := c.handle(call)
	if !errors.Is(err, ErrForSDK) {
		call.answer(result, err)
		c.out.flush()
		return
	}
	c.toSDK(&jsonrpc.Request{ID: call.id, Method: call.Method, Params: call.Params})
	if call.Method == methodListen {
		call.Admit()
	}
}

func (c *Conn) handle(call *Call) (json.RawMessage, error) {
	if call.Method == methodCallTool {
		if refusal := c.check(); refusal != nil && c.countsTowardsLimit(call) {
			return nil, refusal
		}
	}
	return c.opts.Handle(call)
}

// nextCall reads frames until one is a request, and handles bad frames and
// notifications on the way. It returns nil when nothing more will be read.
func (c *Conn) nextCall() *Call {
	for c.waitForClient() {
		l, err := readLine(c.lines)
		if err != nil {
			break
		}
		if len(l.data) == 0 && !l.tooLong {
			continue
		}
		if call := c.receive(l); call != nil {
			return call
		}
	}
	return nil
}

// waitForClient waits while the client is far behind in reading, which keeps
// memory bounded. It returns false if the connection ends meanwhile.
func (c *Conn) waitForClient() bool {
	for waited := time.Duration(0); c.ctx.Err() == nil; waited += checkInterval {
		drained := c.out.backlogOver(maxBacklog)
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
