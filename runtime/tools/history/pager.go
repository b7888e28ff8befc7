package history

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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
