// Package server offers the six MCP tools to one authenticated caller.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/stdio"
	"openprogram.internal/runtime/tool"
)

// ErrTokenRevoked is why [Server.Serve] ends when the token has changed.
var ErrTokenRevoked = errors.New("the token has been rotated or revoked")

// A Server serves one connection.
type Server struct {
	*app.App
	Caller authority.Identity
	// Authenticate repeats the check that let the caller in.
	Authenticate func() error
	// QuietCancel leaves a request that the client cancelled unanswered.
	QuietCancel bool

	conn *stdio.Conn
}

// Serve returns when the client has gone or ctx has ended, or with
// [ErrTokenRevoked].
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	s.conn = stdio.New(in, out, stdio.Options{Check: s.checkToken, Unlimited: "prompt_cancel", Log: s.Log})
	sdk := mcp.NewServer(&mcp.Implementation{Name: "mcp-serve", Version: s.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	tools := s.tools()
	for _, t := range tools {
		sdk.AddTool(t.describe(), s.handler(t))
	}
	sdk.AddReceivingMiddleware(s.survivePanics, fixedTools(tools))
	// The connection, not the SDK, decides how each call ends.
	if _, err := sdk.Connect(context.WithoutCancel(ctx), s.conn, nil); err != nil {
		return err
	}
	return s.conn.Wait(ctx)
}

func (s *Server) checkToken() error {
	if err := s.Authenticate(); err != nil {
		return fmt.Errorf("%w: %w", ErrTokenRevoked, err)
	}
	return nil
}

// A request is one call to one of the six.
type request struct {
	*stdio.Call
	caller        tool.Caller
	arguments     json.RawMessage
	progressToken any
	// sessionID is the session that the request works on, for the audit.
	sessionID string
}

func (s *Server) handler(t fixedTool) mcp.ToolHandler {
	return func(_ context.Context, sdkReq *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call := s.conn.Call(sdkReq.Extra)
		req := &request{
			Call:          call,
			caller:        tool.Caller{Identity: s.Caller, RequestID: s.Secrets.Hide(call.ID())},
			progressToken: sdkReq.Params.GetProgressToken(),
		}
		result, err := s.serve(t, req, sdkReq.Params.Arguments)
		if reason, ok := cancelReason(err); ok {
			s.AuditCancelled(req.caller, req.sessionID, reason)
			return nil, s.cancelledReply(err, sdkReq.ProtocolVersion())
		}
		if err != nil {
			return s.failure(err)
		}
		return s.success(result), nil
	}
}

func (s *Server) serve(t fixedTool, req *request, arguments json.RawMessage) (tool.Result, error) {
	ctx := req.Context()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	req.arguments = withDefaults(t.name, arguments)
	if err := t.schema.Validate(req.arguments); err != nil {
		return nil, err
	}
	if t.ordered {
		return t.run(ctx, req)
	}
	req.Admit()
	result, err := t.run(ctx, req)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}

// withDefaults reads an omitted or null "arguments" as {}, both the request's
// and the one inside a tool_call.
func withDefaults(name string, arguments json.RawMessage) json.RawMessage {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}")
	}
	var fields map[string]json.RawMessage
	if name == "tool_call" && json.Unmarshal(arguments, &fields) == nil && string(fields["arguments"]) == "null" {
		delete(fields, "arguments")
		arguments, _ = json.Marshal(fields) // they were just decoded
	}
	return arguments
}

// fixedTools keeps the six in their order, which the SDK would sort, and
// gives any other name the code for an unknown method.
func fixedTools(tools []fixedTool) mcp.Middleware {
	var names []string
	for _, t := range tools {
		names = append(names, t.name)
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && !slices.Contains(names, call.Params.Name) {
				return nil, &stdio.Error{
					Code:    jsonrpc.CodeMethodNotFound,
					Message: "unknown tool; the tools are " + strings.Join(names, ", ") + ", and a runtime tool is run through tool_call",
				}
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				slices.SortFunc(list.Tools, func(a, b *mcp.Tool) int { return slices.Index(names, a.Name) - slices.Index(names, b.Name) })
			}
			return result, err
		}
	}
}

func (s *Server) survivePanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if p := recover(); p != nil {
				result, err = nil, s.internalError(fmt.Errorf("panic in %s: %v\n%s", method, p, debug.Stack()))
			}
		}()
		return next(ctx, method, req)
	}
}
