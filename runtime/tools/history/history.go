// Package history has the tools that search and read past sessions.
//
// [New] returns them. A [Pager] cuts stored messages to the size that a host
// takes, for these tools and for any other result that holds one.
package history

import (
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
