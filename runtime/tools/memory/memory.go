// Package memory has the tools for notes that last across sessions and hosts.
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

// A note is a [sessions.Note] as callers see it.
type note struct {
	ID        string         `json:"id"`
	Text      string         `json:"text"`
	Tags      []string       `json:"tags"`
	SpeakerID string         `json:"speaker_id"`
	Trusted   bool           `json:"trusted"`
	CreatedAt tool.Timestamp `json:"created_at"`
}

func present(n sessions.Note) note {
	return note{
		ID: n.ID, Text: n.Text, Tags: append([]string{}, n.Tags...),
		SpeakerID: n.SpeakerID, Trusted: n.Trusted, CreatedAt: tool.Timestamp(n.CreatedAt),
	}
}

// A reference names a note, in arguments and in results.
type reference struct {
	ID string `json:"id"`
}

const referenceSchema = `{
	"type": "object",
	"properties": {
		"id": {"type": "string", "minLength": 1, "description": "The note's id."}
	},
	"required": ["id"],
	"additionalProperties": false
}`

func fail(err error) error {
	switch {
	case errors.Is(err, sessions.ErrNotFound):
		return tool.Fail(tool.NotFound, "no note has that id; memory_search gives ids", nil)
	case errors.Is(err, sessions.ErrTooLarge):
		return tool.Fail(tool.TooLarge, "a note with its tags may be at most 64 KiB; split it into several", nil)
	case errors.Is(err, sessions.ErrBlank):
		return tool.Fail(tool.InvalidValue, "text must not be blank", nil)
	}
	return stored.Fail(err)
}
