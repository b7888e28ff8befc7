package history

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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

// fill takes up to count messages while they fit in room bytes. Only one that is
// too long for a page of its own is cut, so every page has at least one.
func (p Pager) fill(sessionID string, newestFirst iter.Seq2[sessions.Message, error], count, room int) (page, error) {
	filled := page{Messages: []entry{}}
	room -= fit.Size(filled)
	for m, err := range newestFirst {
		if err != nil {
			return page{}, err
		}
		e := entryOf(m)
		e.Content = p.Secrets.Hide(e.Content)
		room -= fit.Size(entry{ID: e.ID, Role: e.Role, Timestamp: e.Timestamp}) + len(",")
		if len(filled.Messages) == 0 {
			e.Content, _ = fit.Page(e.Content, 0, room, p.marker(sessionID, e.ID))
		}
		room -= fit.Width(e.Content)
		if room < 0 || len(filled.Messages) == count {
			filled.More = true
			break
		}
		filled.Messages = append(filled.Messages, e)
	}
	slices.Reverse(filled.Messages)
	return filled, nil
}
