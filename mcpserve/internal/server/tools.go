package server

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/mcpserve/internal/stdio"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/history"
	"openprogram.internal/sessions"
)

// These are the fixed tools that are treated specially somewhere.
const (
	promptSend   = "prompt_send"
	promptCancel = "prompt_cancel"
	sessionGet   = "session_get"
	toolCall     = "tool_call"
)

// A fixedTool is one of the six tools in tools/list.
type fixedTool struct {
	name        string
	description string
	schema      *tool.Schema
	annotations mcp.ToolAnnotations
	// ordered marks a tool that must take effect before the next request is read.
	// It calls Admit itself, and decides for itself whether it was cancelled.
	ordered bool
	run     func(*Server, context.Context, *request) (tool.Result, error)
}

// An input holds the arguments of any of the six. Each tool's schema says which it takes.
type input struct {
	SessionID string          `json:"session_id"`
	Prompt    string          `json:"prompt"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (t fixedTool) describe(readOnlyPrompts bool) *mcp.Tool {
	if t.name == promptSend && readOnlyPrompts {
		t.description = strings.Replace(t.description, "the tools in tools_list.", "the tools in tools_list that only read.", 1)
		t.annotations = mcp.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(false), OpenWorldHint: new(true)}
	}
	return &mcp.Tool{Name: t.name, Description: t.description, InputSchema: t.schema, Annotations: &t.annotations}
}

// Offers reports whether name is one of the six fixed tools.
func Offers(name string) bool {
	return slices.ContainsFunc(fixedTools(), func(t fixedTool) bool { return t.name == name })
}

func fixedTools() []fixedTool {
	const text = `{"type":"string","minLength":1,"pattern":"\\S"}`
	var (
		noInput   = tool.NewSchema(`{"type":"object","properties":{},"additionalProperties":false}`)
		sessionID = tool.NewSchema(`{"type":"object","properties":{"session_id":` + text + `},"required":["session_id"],"additionalProperties":false}`)
		reads     = mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
		// What these two can reach is whatever the owner has delegated.
		acts = mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
	)
	return []fixedTool{{
		name:        "sessions_list",
		description: "List the 100 most recent sessions with the second agent, newest first. Sessions last across restarts and are shared by every host.",
		schema:      noInput,
		annotations: reads,
		run:         (*Server).sessionsList,
	}, {
		name:        sessionGet,
		description: "Read a session's prompts and answers, oldest first.",
		schema:      sessionID,
		annotations: reads,
		run:         (*Server).sessionGet,
	}, {
		name: promptSend,
		description: "Hand work to a second agent, on another model, and wait for its answer: a review, a second opinion, a question about shared files or notes. " +
			"It cannot see your conversation, so give it the context. It has the tools in tools_list. " +
			"Omit session_id to start a session; pass the returned one to follow up. If failed is true, text says what to do.",
		schema:      tool.NewSchema(`{"type":"object","properties":{"prompt":` + text + `,"session_id":` + text + `},"required":["prompt"],"additionalProperties":false}`),
		annotations: acts,
		ordered:     true,
		run:         (*Server).promptSend,
	}, {
		name:        promptCancel,
		description: "Stop the turn that this connection is running in a session. The session stays usable.",
		schema:      sessionID,
		annotations: mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true, OpenWorldHint: new(false)},
		ordered:     true,
		run:         (*Server).promptCancel,
	}, {
		name:        "tools_list",
		description: "List the runtime tools that the owner exposes, with their input schemas: typically shared memory, session search, shared folders and consulting several agents. Call this before tool_call.",
		schema:      noInput,
		annotations: reads,
		run:         (*Server).toolsList,
	}, {
		name:        toolCall,
		description: "Run a runtime tool from tools_list, with arguments that fit its inputSchema. A [denied] result is final: nobody can approve it here.",
		schema: tool.NewSchema(`{"type":"object","properties":{"name":` + text +
			`,"arguments":{"type":"object","additionalProperties":true,"default":{}}},"required":["name"],"additionalProperties":false}`),
		annotations: acts,
		run:         (*Server).toolCall,
	}}
}

const listedSessions = 100

// errLongSession takes the place of a frame that clients would refuse.
var errLongSession = errors.New("the session is past the limit of 16 MiB for one frame; read it in pages with tool_call session_read, " +
	"which the owner can allow with `mcp-serve expose session_read`, or whole with `mcp-serve sessions export`")

func (s *Server) sessionsList(ctx context.Context, req *request) (tool.Result, error) {
	found, err := req.snapshot.Store.Sessions(ctx, listedSessions)
	if err != nil {
		return nil, err
	}
	type entry struct {
		ID        string         `json:"id"`
		Title     string         `json:"title"`
		UpdatedAt tool.Timestamp `json:"updated_at"`
	}
	entries := make([]entry, len(found))
	for i, session := range found {
		entries[i] = entry{session.ID, session.Title, tool.Timestamp(session.UpdatedAt)}
	}
	return tool.JSON(entries)
}

func (s *Server) sessionGet(ctx context.Context, req *request) (tool.Result, error) {
	messages, earlier, err := req.snapshot.Store.TranscriptTail(ctx, req.input.SessionID, stdio.MaxResult)
	if err != nil {
		return nil, err
	}
	if earlier > 0 && req.snapshot.Replies.MaxText == 0 {
		return nil, errLongSession
	}
	return req.snapshot.Replies.Transcript(req.input.SessionID, messages, earlier)
}

func (s *Server) promptSend(ctx context.Context, req *request) (tool.Result, error) {
	timeUp, release := req.snapshot.Replies.TimeUp(nil)
	defer release()
	turn, err := s.App.Runner.Start(ctx, agent.Prompt{
		Caller:    req.caller,
		SessionID: req.input.SessionID,
		Text:      req.input.Prompt,
		Only:      s.promisedTools(),
		Progress:  req.report,
	})
	if err != nil {
		return nil, explainUnknownSession(err)
	}
	req.Admit()
	status, err := turn.WaitUntil(timeUp)
	if err != nil && turn.Stored() { // Otherwise the id could be any text at all.
		req.sessionID = turn.SessionID()
	}
	if err != nil {
		return nil, explainUnknownSession(err)
	}
	answer := req.snapshot.Replies.Answer(status)
	return req.snapshot.Replies.JSON(&answer, history.Excerpt{SessionID: answer.SessionID, MessageID: answer.MessageID, Text: &answer.Text})
}

func explainUnknownSession(err error) error {
	if errors.Is(err, sessions.ErrNotFound) {
		return tool.ArgumentError(`"session_id" must be the id of a session, from sessions_list; omit it to start one`)
	}
	return err
}

func (s *Server) promptCancel(_ context.Context, req *request) (tool.Result, error) {
	cleanedUp := s.App.Runner.CancelIn(req.snapshot.Store, req.input.SessionID)
	if cleanedUp != nil {
		req.Admit()
		<-cleanedUp // The session must be free for every process when we answer.
	}
	return tool.JSON(struct {
		SessionID string `json:"session_id"`
		Cancelled bool   `json:"cancelled"`
	}{req.input.SessionID, cleanedUp != nil})
}

type listedTool struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	InputSchema *tool.Schema `json:"inputSchema"`
}

func (s *Server) toolsList(ctx context.Context, req *request) (tool.Result, error) {
	listed := []listedTool{}
	for _, t := range req.snapshot.Gate.Offered(ctx, req.caller.Identity) {
		listed = append(listed, listedTool{t.Name, t.Description, t.Schema})
	}
	if limit := s.App.Habits.MaxText; limit > 0 {
		abridgeTools(listed, limit)
	}
	return tool.JSON(listed)
}

// abridgeTools gives up the schemas of the last tools until the list fits, so
// that every tool is at least named.
func abridgeTools(listed []listedTool, limit int) {
	size := func(v any) int {
		encoded, _ := tool.Marshal(v) // It holds only strings and valid schemas.
		return len(encoded)
	}
	anyObject := tool.NewSchema(`{"type":"object"}`)
	excess := size(listed) - limit
	for i := len(listed) - 1; i >= 0 && excess > 0; i-- {
		whole := listed[i]
		short := listedTool{whole.Name, tool.Clip(whole.Description, 80) + "… [cut: a call with wrong arguments is told what they must be]", anyObject}
		if saved := size(whole) - size(short); saved > 0 {
			listed[i], excess = short, excess-saved
		}
	}
}

func (s *Server) toolCall(ctx context.Context, req *request) (tool.Result, error) {
	return req.snapshot.Gate.Call(ctx, gate.Request{
		Caller:    req.caller,
		Tool:      req.input.Name,
		Arguments: req.input.Arguments,
		Adapt:     s.adapt,
		Progress:  req.report,
	})
}

// promisedTools keeps a turn to the tools that only read, if the host was told that it would be.
func (s *Server) promisedTools() func(*tool.Tool) bool {
	if s.promisedReadOnly.Load() {
		return (*tool.Tool).OnlyReads
	}
	return nil
}
