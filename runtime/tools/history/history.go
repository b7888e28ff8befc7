// Package history holds the tools that find and read past sessions. Like
// session_get, they show prompts and answers, and no tool steps.
package history

import (
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// Tools returns session_search and session_read.
func Tools(store *sessions.Store) []*tool.Tool {
	return []*tool.Tool{search(store), read(store)}
}

// An Entry is a prompt or an answer as a caller sees it.
type Entry struct {
	ID        string         `json:"id"`
	Role      string         `json:"role"`
	Content   string         `json:"content"`
	Timestamp tool.Timestamp `json:"timestamp"`
}

// Entries never returns nil, so that an empty list is written as [].
func Entries(messages []sessions.Message) []Entry {
	entries := make([]Entry, len(messages))
	for i, m := range messages {
		entries[i] = entry(m)
	}
	return entries
}

func entry(m sessions.Message) Entry {
	role := "assistant"
	if m.Kind == sessions.Prompt {
		role = "user"
	}
	return Entry{ID: m.ID, Role: role, Content: m.Text, Timestamp: tool.Timestamp(m.CreatedAt)}
}
