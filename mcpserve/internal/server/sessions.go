package server

import (
	"context"
	"encoding/json"
	"errors"

	"openprogram.internal/mcpserve/internal/stdio"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/history"
	"openprogram.internal/sessions"
)

const listedSessions = 100

// errLongSession takes the place of a frame that clients would refuse.
var errLongSession = errors.New("the session is past the limit of 16 MiB for one frame; read it in pages with tool_call session_read, " +
	"which the owner can allow with `mcp-serve expose session_read`, or whole with `mcp-serve sessions export`")

// sessionArgs is the input of every tool in this file that has any.
type sessionArgs struct {
	SessionID string `json:"session_id"`
	Prompt    string `json:"prompt"`
}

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
	var args sessionArgs
	if err := json.Unmarshal(req.arguments, &args); err != nil {
		return nil, err
	}
	messages, earlier, err := req.snapshot.Store.TranscriptTail(ctx, args.SessionID, stdio.MaxResult)
	if err != nil {
		return nil, err
	}
	if earlier > 0 && req.snapshot.Replies.MaxText == 0 {
		return nil, errLongSession
	}
	return req.snapshot.Replies.Transcript(args.SessionID, messages, earlier)
}

func (s *Server) promptSend(ctx context.Context, req *request) (tool.Result, error) {
	var args sessionArgs
	if err := json.Unmarshal(req.arguments, &args); err != nil {
		return nil, err
	}
	timeUp, release := req.snapshot.Replies.TimeUp(nil)
	defer release()
	turn, err := s.App.Runner.Begin(ctx, agent.Prompt{
		Caller:    req.caller,
		SessionID: args.SessionID,
		Text:      args.Prompt,
		ReadOnly:  s.promisedReadOnly.Load(),
		Awaited:   timeUp == nil,
		Progress:  req.progress.report,
	})
	if err != nil {
		return nil, explainUnknownSession(err)
	}
	req.Admit()
	req.progress.keepAlive() // Storing the prompt may have to wait.
	status, err := turn.RunUntil(timeUp)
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
	var args sessionArgs
	if err := json.Unmarshal(req.arguments, &args); err != nil {
		return nil, err
	}
	cleanedUp := s.App.Runner.CancelIn(req.snapshot.Store, args.SessionID)
	if cleanedUp != nil {
		req.Admit()
		<-cleanedUp // The session must be free for every process when we answer.
	}
	return tool.JSON(struct {
		SessionID string `json:"session_id"`
		Cancelled bool   `json:"cancelled"`
	}{args.SessionID, cleanedUp != nil})
}
