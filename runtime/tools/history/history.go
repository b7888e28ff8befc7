// Package history has the tools that search and read past sessions.
//
// [New] returns them. A [Pager] cuts stored messages to the size that a host
// takes, for these tools and for any other result that holds one.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/redact"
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

// A Pager cuts messages for a host that takes only so much text in one result.
// Each cut says how to get the rest. The zero Pager cuts nothing.
type Pager struct {
	MaxText int
	// Secrets are hidden before a cut, which could otherwise fall inside one.
	Secrets redact.Secrets
	// Offers reports whether the caller can run a built-in tool. If nil, it can run none.
	Offers func(tool string) bool
}

// CanAdvise reports whether the caller could follow advice to call the named tool.
func (p Pager) CanAdvise(name string) bool { return p.Offers != nil && p.Offers(name) }

// limit is the size of the history tools' own results, which are always bounded.
func (p Pager) limit() int { return cmp.Or(p.MaxText, tool.MaxText) }

// An Excerpt points at the place in a result that holds a stored message's text.
type Excerpt struct {
	SessionID, MessageID string
	Text                 *string
}

// JSON is [tool.JSON] for a value that holds the excerpts. It cuts the longest
// of them, in place, until the value fits.
func (p Pager) JSON(value any, excerpts ...Excerpt) (tool.Result, error) {
	if p.MaxText == 0 {
		return tool.JSON(value)
	}
	texts, widths := make([]string, len(excerpts)), make([]int, len(excerpts))
	for i, e := range excerpts {
		texts[i] = p.Secrets.Hide(*e.Text)
		widths[i] = fit.Width(texts[i])
		*e.Text = ""
	}
	share := fit.Share(widths, p.MaxText-fit.Size(value))
	for i, e := range excerpts {
		*e.Text, _ = fit.Page(texts[i], 0, share, p.marker(e.SessionID, e.MessageID))
	}
	return tool.JSON(value)
}

// Transcript is the result of session_get. If the messages do not all fit, it
// holds the newest, behind an entry that says how to get the others. Its
// count includes the earlier ones, which were not even read.
func (p Pager) Transcript(sessionID string, messages []sessions.Message, earlier int) (tool.Result, error) {
	if p.MaxText == 0 {
		return tool.JSON(entriesOf(messages))
	}
	newestFirst := func(yield func(sessions.Message, error) bool) {
		for _, m := range slices.Backward(messages) {
			if !yield(m, nil) {
				return
			}
		}
	}
	const noticeRoom = 400
	newest, err := p.fill(sessionID, newestFirst, len(messages), p.MaxText-noticeRoom)
	if err != nil {
		return nil, err
	}
	if !newest.More && earlier == 0 {
		return tool.JSON(newest.Messages)
	}
	first := newest.Messages[0]
	notice := fmt.Sprintf("[%d earlier messages are left out: %s]", earlier+len(messages)-len(newest.Messages),
		p.advice(sessionID, fmt.Sprintf(`"before":%q`, first.ID)))
	return tool.JSON(slices.Insert(newest.Messages, 0, entry{Role: "notice", Content: notice, Timestamp: first.Timestamp}))
}

// marker returns what ends a message that is cut before a byte offset.
func (p Pager) marker(sessionID, messageID string) func(offset int) string {
	return func(offset int) string {
		if p.MaxText == 0 {
			return "… [cut: session_get has the whole message]"
		}
		return "… [cut: " + p.advice(sessionID, fmt.Sprintf(`"message_id":%q,"offset":%d`, messageID, offset)) + "]"
	}
}

func (p Pager) advice(sessionID, arguments string) string {
	if !p.CanAdvise("session_read") {
		return "the owner can read the rest with `mcp-serve sessions show " + sessionID + "`, or let you with `mcp-serve expose session_read`"
	}
	return fmt.Sprintf(`for the rest, tool_call session_read {"session_id":%q,%s}`, sessionID, arguments)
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
