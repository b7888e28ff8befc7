package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/testscripts/internal/feed"
)

// A Call is a tool call that has been sent. The SDK discards the reply to a
// call that it cancelled, so assert on [Call.Frames] instead.
type Call struct {
	// ID is the JSON text of the request id; empty if it could not be sent.
	ID string

	conn    *Conn
	first   int    // no earlier frame is about this call
	token   string // the JSON text of its progress token, if any
	written feed.Feed[jsonrpc.Message]
	cancel  context.CancelFunc

	done   chan struct{}
	result Result
	err    error
}

type callKey struct{}

// Go sends a call and returns once it has been written.
func (c *Client) Go(tool string, arguments any) *Call {
	return c.start(&mcp.CallToolParams{Name: tool, Arguments: arguments}, "")
}

// GoWithProgress is [Client.Go] with a progress token.
func (c *Client) GoWithProgress(tool string, arguments any) *Call {
	token := fmt.Sprint("progress-", c.progressTokens.Add(1))
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments, Meta: mcp.Meta{"progressToken": token}}
	return c.start(params, strconv.Quote(token))
}

func (c *Client) start(params *mcp.CallToolParams, token string) *Call {
	call := &Call{conn: c.Conn, first: len(c.Frames.All()), token: token, done: make(chan struct{})}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), callKey{}, call))
	call.cancel = cancel
	go func() {
		defer close(call.done)
		var result *mcp.CallToolResult
		if result, call.err = c.Session.CallTool(ctx, params); call.err == nil {
			call.result = newResult(result)
		} else if ctx.Err() == nil {
			call.written.Close()
		}
	}()
	if request, _, err := call.written.Await(0, anything); err == nil {
		call.ID = fmt.Sprint(request.(*jsonrpc.Request).ID.Raw())
	}
	return call
}

func anything(jsonrpc.Message) bool { return true }

// Wait returns what the SDK made of the reply.
func (c *Call) Wait() (Result, error) {
	if err := feed.Wait(c.done); err != nil {
		return Result{}, fmt.Errorf("request %s: %w", c.ID, err)
	}
	return c.result, c.err
}

// Cancel returns once notifications/cancelled has been written, even if the
// call was answered or cancelled before.
func (c *Call) Cancel() error {
	select {
	case <-c.done:
	default:
		c.cancel()
		if _, err := c.Wait(); errors.Is(err, context.Canceled) {
			_, _, err := c.written.Await(1, anything)
			return err
		}
	}
	return c.conn.Send([]byte(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + c.ID + `}}`))
}

// Frames returns the call's progress notifications and responses so far.
func (c *Call) Frames() []Frame {
	var frames []Frame
	for _, f := range c.conn.Frames.All()[c.first:] {
		if c.owns(f) {
			frames = append(frames, f)
		}
	}
	return frames
}

// Await waits for the first of [Call.Frames] that matches.
func (c *Call) Await(match func(Frame) bool) (Frame, error) {
	frame, _, err := c.conn.Frames.Await(c.first, func(f Frame) bool { return c.owns(f) && match(f) })
	return frame, err
}

// Response waits for the call's response on the wire.
func (c *Call) Response() (Frame, error) {
	return c.Await(func(f Frame) bool { return f.Answers(c.ID) })
}

func (c *Call) owns(f Frame) bool {
	if progress, ok := f.Progress(); ok {
		return string(progress.Token) == c.token
	}
	return f.Answers(c.ID)
}
