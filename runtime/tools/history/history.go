// Package history has the tools that search and read past sessions.
//
// [New] returns them. A [Pager] cuts stored messages to the size that a host
// takes, for these tools and for any other result that holds one.
package history

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// New returns session_search and session_read.
func New(store *sessions.View, pager Pager) []*tool.Tool {
	return []*tool.Tool{search(store, pager.limit()), read(store, pager)}
}

// An entry is a prompt or an answer as callers see it.
type entry struct {
	ID string `json:"id"`
	// Role is "user" or "assistant".
	Role      string         `json:"role"`
	Content   string         `json:"content"`
	Timestamp tool.Timestamp `json:"timestamp"`
}

// entriesOf presents a transcript. It is never nil, so its JSON is an array.
func entriesOf(transcript []sessions.Message) []entry {
	entries := make([]entry, len(transcript))
	for i, m := range transcript {
		entries[i] = entryOf(m)
	}
	return entries
}

func entryOf(m sessions.Message) entry {
	role := "assistant"
	if m.Kind == sessions.Prompt {
		role = "user"
	}
	return entry{ID: m.ID, Role: role, Content: m.Text, Timestamp: tool.Timestamp(m.CreatedAt)}
}

const (
	defaultHits = 8
	// maxHits is as many as are sure to fit, each with some of its snippet.
	maxHits = 100

	snippetMarker = "… [cut: session_read has more]"
)

type searchArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

type hit struct {
	SessionID string `json:"session_id"`
	Title     string `json:"title"`
	MessageID string `json:"message_id"`
	Snippet   string `json:"snippet"`
}

func search(store *sessions.View, maxText int) *tool.Tool {
	return &tool.Tool{
		Name:           "session_search",
		Description:    "Find prompts and answers in past sessions, best first. Read a session with session_read.",
		Capability:     authority.Reply,
		ChangesNothing: true,
		Schema: tool.NewSchema(`{
			"type": "object",
			"properties": {
				"query": {"type": "string", "minLength": 1, "description": "Words in any order, or a question. No operators."},
				"limit": {"type": "integer", "minimum": 1, "description": "Most messages to return: 8 by default, never over 100."}
			},
			"required": ["query"],
			"additionalProperties": false
		}`),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args searchArgs) (tool.Result, error) {
			found, err := store.SearchSessions(ctx, args.Query, min(cmp.Or(args.Limit, defaultHits), maxHits))
			if err != nil {
				return nil, stored.Fail(err)
			}
			hits := make([]hit, len(found))
			for i, h := range found {
				hits[i] = hit(h)
			}
			shorten(hits, maxText)
			return tool.JSON(hits)
		}),
	}
}

// shorten cuts the longest titles and snippets until all fit in one result.
func shorten(hits []hit, maxText int) {
	room := maxText - len("[]")
	var widths []int
	for _, h := range hits {
		widths = append(widths, fit.Width(h.Title), fit.Width(h.Snippet))
		room -= fit.Size(hit{SessionID: h.SessionID, MessageID: h.MessageID}) + len(",")
	}
	share := fit.Share(widths, room)
	for i, h := range hits {
		hits[i].Title = fit.Text(h.Title, share, "…")
		hits[i].Snippet = fit.Text(h.Snippet, share, snippetMarker)
	}
}

const defaultMessages = 20

type readArgs struct {
	SessionID string `json:"session_id"`
	Before    string `json:"before"`
	Limit     int    `json:"limit"`
	MessageID string `json:"message_id"`
	Offset    int    `json:"offset"`
}

type page struct {
	Messages []entry `json:"messages"`
	More     bool    `json:"more"`
}

func read(store *sessions.View, pager Pager) *tool.Tool {
	// Where nothing is cut, session_get has each message whole.
	var withinMessage string
	if pager.MaxText > 0 {
		withinMessage = `,
			"message_id": {"type": "string", "description": "Return only this message, from offset."},
			"offset": {"type": "integer", "minimum": 0, "description": "In bytes, as the end of a cut message gives it."}`
	}
	return &tool.Tool{
		Name: "session_read",
		Description: "Read the last prompts and answers of a session, oldest first. " +
			"While more is true, pass the first message's id as before to get the earlier ones.",
		Capability:     authority.Reply,
		ChangesNothing: true,
		Schema: tool.NewSchema(`{
			"type": "object",
			"properties": {
				"session_id": {"type": "string", "minLength": 1},
				"before": {"type": "string", "description": "Return only messages older than the one with this id."},
				"limit": {"type": "integer", "minimum": 1, "description": "Most messages to return: 20 by default, fewer past 40 KB."}` + withinMessage + `
			},
			"required": ["session_id"],
			"additionalProperties": false
		}`),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args readArgs) (tool.Result, error) {
			p, err := pager.read(store.TranscriptBefore(ctx, args.SessionID, args.Before), args)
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

func (p Pager) read(newestFirst iter.Seq2[sessions.Message, error], args readArgs) (page, error) {
	if args.MessageID == "" {
		if args.Offset > 0 {
			return page{}, tool.Fail(tool.InvalidValue, "offset is a place in one message; give that message's id as message_id", nil)
		}
		return p.fill(args.SessionID, newestFirst, cmp.Or(args.Limit, defaultMessages), p.limit())
	}
	for m, err := range newestFirst {
		if err != nil {
			return page{}, err
		}
		if m.ID == args.MessageID {
			return p.partOf(m, args)
		}
	}
	return page{}, tool.Fail(tool.NotFound, "message_id is not one of that session's messages", nil)
}

// partOf returns as much of one message as fits, from the offset.
func (p Pager) partOf(m sessions.Message, args readArgs) (page, error) {
	text := p.Secrets.Hide(m.Text)
	if args.Offset > len(text) {
		return page{}, tool.Fail(tool.InvalidValue, "offset is past the end of the message", nil)
	}
	m.Text = ""
	part := page{Messages: []entry{entryOf(m)}}
	part.Messages[0].Content, part.More = fit.Page(text, args.Offset, p.limit()-fit.Size(part), p.marker(args.SessionID, m.ID))
	return part, nil
}
