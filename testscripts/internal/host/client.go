package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/testscripts/internal/feed"
)

// A Client is the SDK's own client on a [Conn], whose stdout it reads. It is
// safe for concurrent use.
type Client struct {
	*Conn
	Session *mcp.ClientSession

	progressTokens atomic.Int64
}

// Connect is [Home.Dial] that ends the test on failure.
func (h *Home) Connect(options Options) *Client {
	h.t.Helper()
	client, err := h.Dial(options)
	if err != nil {
		h.t.Fatalf("%v", err)
	}
	return client
}

// Dial starts a server and completes the handshake.
func (h *Home) Dial(options Options) (*Client, error) {
	conn, err := h.Start(options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), feed.Patience)
	defer cancel()
	sdk := mcp.NewClient(&mcp.Implementation{Name: cmp.Or(options.ClientName, "test-host"), Version: "1"}, nil)
	session, err := sdk.Connect(ctx, transport{conn}, &mcp.ClientSessionOptions{ProtocolVersion: cmp.Or(options.Revision, Baseline)})
	if err != nil {
		code, _ := conn.Close()
		return nil, fmt.Errorf("connect: %w; mcp-serve exited %d with stderr:\n%s", err, code, conn.Log())
	}
	return &Client{Conn: conn, Session: session}, nil
}

// A Result is a tool's result.
type Result struct {
	// Text is the text blocks, joined by newlines.
	Text    string
	Images  []*mcp.ImageContent
	IsError bool
}

func newResult(sdk *mcp.CallToolResult) Result {
	result := Result{IsError: sdk.IsError}
	var texts []string
	for _, block := range sdk.Content {
		switch block := block.(type) {
		case *mcp.TextContent:
			texts = append(texts, block.Text)
		case *mcp.ImageContent:
			result.Images = append(result.Images, block)
		default:
			texts = append(texts, fmt.Sprintf("(a block of type %T)", block))
		}
	}
	result.Text = strings.Join(texts, "\n")
	return result
}

// Decode reads a successful structured result into v.
func (r Result) Decode(v any) error {
	if r.IsError {
		return fmt.Errorf("the tool failed: %s", r.Text)
	}
	return json.Unmarshal([]byte(r.Text), v)
}

// Call calls one of the six tools. A JSON-RPC error wraps a [*jsonrpc.Error].
func (c *Client) Call(tool string, arguments any) (Result, error) {
	return c.Go(tool, arguments).Wait()
}

// ToolCall is the arguments of tool_call.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments,omitempty"`
}

// RuntimeTool calls a tool behind tool_call.
func (c *Client) RuntimeTool(name string, arguments any) (Result, error) {
	return c.Call("tool_call", ToolCall{Name: name, Arguments: arguments})
}

// Prompt is the arguments of prompt_send.
type Prompt struct {
	Prompt    string `json:"prompt"`
	SessionID string `json:"session_id,omitempty"`
}

// Session is the arguments of session_get and prompt_cancel.
type Session struct {
	SessionID string `json:"session_id"`
}

// An Answer is the result of prompt_send.
type Answer struct {
	SessionID string `json:"session_id"`
	Text      string `json:"text"`
	MessageID string `json:"assistant_msg_id"`
	Failed    bool   `json:"failed"`
}

// Ask runs a turn, in a new session if sessionID is empty.
func (c *Client) Ask(sessionID, prompt string) (answer Answer, err error) {
	result, err := c.Call("prompt_send", Prompt{Prompt: prompt, SessionID: sessionID})
	if err == nil {
		err = result.Decode(&answer)
	}
	return answer, err
}

// transport puts the SDK on a Conn, so that every frame passes the tap.
type transport struct{ conn *Conn }

func (t transport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t transport) SessionID() string { return "" }

func (t transport) Close() error { return t.conn.Stdin.Close() }

func (t transport) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := t.conn.recv(time.Time{})
		if err != nil {
			return nil, err
		}
		// What the SDK cannot decode, such as the answer to a bad frame, is for the tap alone.
		if message, err := jsonrpc.DecodeMessage(line); err == nil {
			return message, nil
		}
	}
}

func (t transport) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	err = t.conn.Send(line)
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		call.written.Add(message)
	}
	return err
}
