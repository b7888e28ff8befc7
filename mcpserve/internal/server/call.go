package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/stdio"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
)

// A request is one call to one of the six fixed tools.
type request struct {
	*stdio.Call
	snapshot  *app.Snapshot
	caller    tool.Caller
	tool      *fixedTool
	arguments json.RawMessage
	meta      requestMeta
	progress  *progress
	// sessionID is the session that the request works on, for the audit.
	sessionID string
}

func (s *Server) callTool(call *stdio.Call) (encoded json.RawMessage, err error) {
	defer func() {
		if p := recover(); p != nil {
			encoded, err = nil, s.internalError(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	req, err := s.parse(call)
	if err != nil {
		return nil, err
	}
	result, err := s.answer(req)
	if err != nil {
		return nil, err
	}
	encoded, err = s.encode(req, result)
	// Escapes can make the frame several times as long as the text.
	if req.tool.name == sessionGet && len(encoded) > stdio.MaxResult {
		if result, err = s.failure(errLongSession); err == nil {
			return s.encode(req, result)
		}
	}
	return encoded, err
}

func (s *Server) encode(req *request, result *toolResult) (json.RawMessage, error) {
	result.sessionlessResult = s.resultFor(req.meta)
	return tool.Marshal(result)
}

func (s *Server) parse(call *stdio.Call) (*request, error) {
	var params struct {
		Name      *string         `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      requestMeta     `json:"_meta"`
	}
	if json.Unmarshal(call.Params, &params) != nil || params.Name == nil {
		return nil, &stdio.Error{Code: jsonrpc.CodeInvalidParams, Message: `invalid params: tools/call takes a string "name", and objects "arguments" and "_meta"`}
	}
	if err := s.checkRevision(params.Meta); err != nil {
		return nil, err
	}
	var names []string
	for i, t := range s.tools {
		if t.name == *params.Name {
			return &request{
				Call:      call,
				caller:    tool.Caller{Identity: s.Caller, RequestID: s.App.Secrets().Hide(call.ID())},
				tool:      &s.tools[i],
				arguments: s.adapt(t.schema, withDefaults(t.name, params.Arguments)),
				meta:      params.Meta,
			}, nil
		}
		names = append(names, t.name)
	}
	return nil, &stdio.Error{
		Code:    jsonrpc.CodeMethodNotFound,
		Message: "unknown tool; the tools are " + strings.Join(names, ", ") + ", and a runtime tool is run through tool_call",
	}
}

// withDefaults reads an omitted or null "arguments" as {}, both the request's
// and the one inside a tool_call.
func withDefaults(name string, arguments json.RawMessage) json.RawMessage {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}")
	}
	if name != toolCall || !bytes.Contains(arguments, []byte("null")) {
		return arguments
	}
	return withoutField(arguments, "arguments", func(value json.RawMessage) bool { return string(value) == "null" })
}

func (s *Server) answer(req *request) (*toolResult, error) {
	var err error
	// Stopping a turn must work even while the config is invalid.
	if req.snapshot, err = s.App.Refresh(); err != nil && req.tool.name != promptCancel {
		return s.errorObject(app.InvalidConfig)
	}
	ctx, end := context.WithCancelCause(req.Context())
	defer end(agent.ErrAnswered)
	result, err := req.run(ctx)
	if errors.Is(err, agent.ErrCancelled) { // The runner has audited that.
		return nil, s.cancelledReply(err, req.meta)
	}
	if reason, ok := cancelReason(err); ok {
		req.snapshot.Gate.Note(req.caller, audit.Entry{Event: audit.RequestCancelled, SessionID: req.sessionID, Reason: reason})
		return nil, s.cancelledReply(err, req.meta)
	}
	if err != nil {
		return s.failure(err)
	}
	return s.present(result), nil
}

func (r *request) run(ctx context.Context) (tool.Result, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := r.tool.schema.Validate(r.arguments); err != nil {
		return nil, err
	}
	r.progress = newProgress(r)
	defer r.progress.stop()
	if r.tool.ordered {
		return r.tool.run(ctx, r)
	}
	r.Admit()
	r.progress.keepAlive()
	result, err := r.tool.run(ctx, r)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}
