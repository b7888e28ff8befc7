package history

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/internal/fit"
	"openprogram.internal/runtime/tools/internal/stored"
	"openprogram.internal/sessions"
)

const (
	defaultMessages = 20

	contentMarker = "… [cut: session_get has the whole message]"
)

type readArgs struct {
	SessionID string `json:"session_id"`
	Before    string `json:"before"`
	Limit     int    `json:"limit"`
}

type page struct {
	Messages []Entry `json:"messages"`
	More     bool    `json:"more"`
}

func read(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name: "session_read",
		Description: "Read the last prompts and answers of a session, oldest first. " +
			"While more is true, pass the first message's id as before to get the earlier ones.",
		Capability: authority.Reply,
		Schema: tool.NewSchema(`{
			"type": "object",
			"properties": {
				"session_id": {"type": "string", "minLength": 1},
				"before": {"type": "string", "description": "Return only messages older than the one with this id."},
				"limit": {"type": "integer", "minimum": 1, "description": "Most messages to return: 20 by default, fewer past 40 KB."}
			},
			"required": ["session_id"],
			"additionalProperties": false
		}`),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args readArgs) (tool.Result, error) {
			p, err := fill(store.TranscriptBefore(ctx, args.SessionID, args.Before), cmp.Or(args.Limit, defaultMessages))
			if errors.Is(err, sessions.ErrNotFound) {
				return nil, tool.Fail(tool.NotFound, "no session has that id, or before is not one of its messages", nil)
			}
			if err != nil {
				return nil, stored.Fail(err)
			}
			return tool.JSON(p)
		}),
	}
}

// fill takes messages, newest first, while they fit. Only one that is too long
// for a page of its own is cut, so every page has at least one.
func fill(messages iter.Seq2[sessions.Message, error], limit int) (page, error) {
	p := page{Messages: []Entry{}}
	room := tool.MaxText - fit.Size(p)
	for m, err := range messages {
		if err != nil {
			return page{}, err
		}
		e := entry(m)
		room -= fit.Size(Entry{ID: e.ID, Role: e.Role, Timestamp: e.Timestamp}) + len(",")
		if len(p.Messages) == 0 {
			e.Content = fit.Text(e.Content, room, contentMarker)
		}
		if room -= fit.Width(e.Content); room < 0 || len(p.Messages) == limit {
			p.More = true
			break
		}
		p.Messages = append(p.Messages, e)
	}
	slices.Reverse(p.Messages)
	return p, nil
}
