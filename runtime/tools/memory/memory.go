// Package memory holds the tools over the notes that all hosts share. Callers
// only append, and a note is untrusted until the owner promotes it.
package memory

import (
	"errors"

	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/internal/stored"
	"openprogram.internal/sessions"
)

// Tools returns the five memory_* tools.
func Tools(store *sessions.Store) []*tool.Tool {
	return []*tool.Tool{add(store), search(store), get(store), promote(store), forget(store)}
}

// A note is how a tool shows one.
type note struct {
	ID        string         `json:"id"`
	Text      string         `json:"text"`
	Tags      []string       `json:"tags"`
	SpeakerID string         `json:"speaker_id"`
	Trusted   bool           `json:"trusted"`
	CreatedAt tool.Timestamp `json:"created_at"`
}

func show(n sessions.Note) note {
	return note{n.ID, n.Text, append([]string{}, n.Tags...), n.SpeakerID, n.Trusted, tool.Timestamp(n.CreatedAt)}
}

// noteID is both the input and the result of several tools.
type noteID struct {
	ID string `json:"id"`
}

const idSchema = `{"type":"object","properties":{"id":{"type":"string","minLength":1}},"required":["id"],"additionalProperties":false}`

func fail(err error) error {
	switch {
	case errors.Is(err, sessions.ErrNotFound):
		return tool.Fail(tool.NotFound, "there is no such note; memory_search finds their ids", nil)
	case errors.Is(err, sessions.ErrTooLarge):
		return tool.Fail(tool.TooLarge, "a note with its tags may be at most 64 KiB; split it into several", nil)
	}
	return stored.Fail(err)
}
