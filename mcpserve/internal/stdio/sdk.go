package stdio

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Connect implements [mcp.Transport].
func (c *Conn) Connect(context.Context) (mcp.Connection, error) {
	go c.readAndServe()
	return c, nil
}

// Read implements [mcp.Connection]. It does not fail when the input ends, only
// on Close, since the SDK stops writing replies once Read fails.
func (c *Conn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case req := <-c.sdkRequests:
		return req, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

func (c *Conn) toSDK(req *jsonrpc.Request) {
	select {
	case c.sdkRequests <- req:
	case <-c.closed:
	}
}

// Write implements [mcp.Connection]. It queues msg, and never blocks.
func (c *Conn) Write(_ context.Context, msg jsonrpc.Message) error {
	response, ok := msg.(*jsonrpc.Response)
	if !ok {
		data, err := jsonrpc.EncodeMessage(msg)
		if err == nil {
			c.out.post(outFrame{data: append(data, '\n')})
		}
		return err
	}
	if call := c.lookup(response.ID); call != nil {
		call.answer(response.Result, response.Error)
		go c.out.flush()
	}
	return nil
}

// SessionID implements [mcp.Connection]. Stdio has none.
func (c *Conn) SessionID() string { return "" }

// Close implements [mcp.Connection]. It leaves in and out open.
func (c *Conn) Close() error {
	c.stop(ErrClosed)
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}
