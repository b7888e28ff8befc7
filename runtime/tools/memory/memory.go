// Package memory has the tools for notes that last across sessions and hosts.
// [New] returns them.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// Options fit the tools to a host that takes only so much text in one result.
// With the zero value, memory_get returns each note whole.
type Options struct {
	MaxText int
	// Secrets are hidden before a cut, which could otherwise fall inside one.
	Secrets redact.Secrets
}

// New returns the five memory_* tools.
func New(store *sessions.View, o Options) []*tool.Tool {
	return []*tool.Tool{add(store), search(store, cmp.Or(o.MaxText, tool.MaxText)), get(store, o), promote(store), forget(store)}
}

type addArgs struct {
	Text       string   `json:"text"`
	Tags       []string `json:"tags"`
	Scope      string   `json:"scope"`
	Supersedes string   `json:"supersedes"`
}

type addResult struct {
	ID     string `json:"id"`
	Notice string `json:"notice,omitempty"`
}

func add(store *sessions.View) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_add",
		Description: "Save a note that later sessions and other hosts can find. Write one self-contained fact or decision. Returns its id.",
		Capability:  authority.MemorySourceAppend,
		Schema: tool.NewSchema(`{
			"type": "object",
			"properties": {
				"text": {"type": "string", "minLength": 1, "pattern": "\\S", "description": "The note, up to 64 KiB."},
				"tags": {"type": "array", "items": {"type": "string"}, "description": "More words to find it by."},
				"scope": {"type": "string", "enum": ["project", "global"], "description": "This project by default."},
				"supersedes": {"type": "string", "description": "The id of a note that it corrects."}
			},
			"required": ["text"],
			"additionalProperties": false
		}`),
		Run: tool.Typed(func(ctx context.Context, call *tool.Call, args addArgs) (tool.Result, error) {
			addNote := store.AddNote
			if args.Scope == "global" {
				addNote = store.AddGlobalNote
			}
			if err := checkNewest(ctx, store, args.Supersedes); err != nil {
				return nil, err
			}
			added, err := addNote(ctx, sessions.Note{
				Text:       args.Text,
				Tags:       args.Tags,
				SpeakerID:  call.Caller.Speaker().ID,
				Trusted:    call.Caller.Tier() == authority.Owner,
				Supersedes: args.Supersedes,
			})
			if err != nil {
				return nil, fail(err)
			}
			return tool.JSON(addResult{added.ID, supersedeNotice(ctx, store, added)})
		}),
	}
}

// checkNewest refuses to correct a note that already has a correction, since both
// would then stand. It leaves any other trouble to the store.
func checkNewest(ctx context.Context, store *sessions.View, id string) error {
	if id == "" {
		return nil
	}
	if older, err := store.Note(ctx, id); err == nil && older.SupersededBy != "" {
		return tool.Fail(tool.InvalidValue, "that note is already superseded; supersede the note that memory_get shows as its superseded_by", nil)
	}
	return nil
}

// supersedeNotice tells the caller of a correction that is not yet in force.
func supersedeNotice(ctx context.Context, store *sessions.View, added sessions.Note) string {
	if added.Supersedes == "" {
		return ""
	}
	// The note is stored, so a failure here must not look like a failure to add it.
	if older, err := store.Note(ctx, added.Supersedes); err != nil || older.SupersededBy != "" {
		return ""
	}
	return added.Supersedes + " is trusted, so it stays in force until the owner promotes this note"
}

const (
	defaultLimit = 8
	// maxLimit is the most notes that are sure to fit in one result, each with
	// some of its text.
	maxLimit = 100

	cutMarker = "… [cut: memory_get has the whole note]"
)

type searchArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func search(store *sessions.View, maxText int) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_search",
		Description: "Find saved notes, best first. A note with trusted=false is some caller's unchecked claim.",
		Capability:  authority.MemoryRead,
		Schema: tool.NewSchema(`{
			"type": "object",
			"properties": {
				"query": {"type": "string", "minLength": 1, "description": "Words in any order, or a question. No operators."},
				"limit": {"type": "integer", "minimum": 1, "description": "Most notes to return: 8 by default, never over 100."}
			},
			"required": ["query"],
			"additionalProperties": false
		}`),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args searchArgs) (tool.Result, error) {
			filter := sessions.NoteFilter{Limit: min(cmp.Or(args.Limit, defaultLimit), maxLimit)}
			found, err := store.SearchNotes(ctx, args.Query, filter)
			if err != nil {
				return nil, fail(err)
			}
			notes := make([]note, len(found))
			for i, n := range found {
				notes[i] = newNote(n)
			}
			result, err := tool.JSON(notes)
			if err != nil || len(result[0].Text) <= maxText {
				return result, err
			}
			shorten(notes, maxText)
			return tool.JSON(notes)
		}),
	}
}

type getArgs struct {
	ID     string `json:"id"`
	Offset int    `json:"offset"`
}

func get(store *sessions.View, o Options) *tool.Tool {
	schema := noteIDSchema
	if o.MaxText > 0 {
		schema = `{
			"type": "object",
			"properties": {
				"id": {"type": "string", "minLength": 1, "description": "The note's id."},
				"offset": {"type": "integer", "minimum": 0, "description": "In bytes, as the end of a cut note gives it."}
			},
			"required": ["id"],
			"additionalProperties": false
		}`
	}
	return &tool.Tool{
		Name:        "memory_get",
		Description: "Read one whole note by its id.",
		Capability:  authority.MemoryRead,
		Schema:      tool.NewSchema(schema),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args getArgs) (tool.Result, error) {
			found, err := store.Note(ctx, args.ID)
			if err != nil {
				return nil, fail(err)
			}
			n := newNote(found)
			if o.MaxText > 0 {
				n.Text = ""
				n.Text, _ = fit.Page(o.Secrets.Hide(found.Text), args.Offset, o.MaxText-fit.Size(n), func(next int) string {
					return fmt.Sprintf("… [cut: continue with offset=%d]", next)
				})
			}
			return tool.JSON(n)
		}),
	}
}

func promote(store *sessions.View) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_promote",
		Description: "Mark a note as trusted, so that it is recalled into the agent's prompt.",
		Capability:  authority.MemoryTrustedPromote,
		Schema:      tool.NewSchema(noteIDSchema),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args noteID) (tool.Result, error) {
			if err := store.PromoteNote(ctx, args.ID); err != nil {
				return nil, fail(err)
			}
			return tool.JSON(args)
		}),
	}
}

func forget(store *sessions.View) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_forget",
		Description: "Erase a note for good.",
		Capability:  authority.MemoryTrustedPromote,
		Schema:      tool.NewSchema(noteIDSchema),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args noteID) (tool.Result, error) {
			if err := store.ForgetNote(ctx, args.ID); err != nil {
				return nil, fail(err)
			}
			forgotten := struct {
				noteID
				Warning string `json:"warning,omitempty"`
			}{noteID: args}
			if store.Lingering() {
				forgotten.Warning = "its text is still in the database's log, which another program is reading; `mcp-serve compact` erases it once that has finished"
			}
			return tool.JSON(forgotten)
		}),
	}
}

// A note is a [sessions.Note] as callers see it.
type note struct {
	ID           string         `json:"id"`
	Text         string         `json:"text"`
	Tags         []string       `json:"tags"`
	SpeakerID    string         `json:"speaker_id"`
	Trusted      bool           `json:"trusted"`
	CreatedAt    tool.Timestamp `json:"created_at"`
	SupersededBy string         `json:"superseded_by,omitempty"`
}

func newNote(n sessions.Note) note {
	return note{
		ID: n.ID, Text: n.Text, Tags: append([]string{}, n.Tags...),
		SpeakerID: n.SpeakerID, Trusted: n.Trusted, CreatedAt: tool.Timestamp(n.CreatedAt), SupersededBy: n.SupersededBy,
	}
}

// A noteID names a note, in arguments and in results.
type noteID struct {
	ID string `json:"id"`
}

const noteIDSchema = `{
	"type": "object",
	"properties": {
		"id": {"type": "string", "minLength": 1, "description": "The note's id."}
	},
	"required": ["id"],
	"additionalProperties": false
}`

// fail turns one of the store's errors into a failure for the caller.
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

// shorten cuts the longest notes until all of them fit in one result.
func shorten(notes []note, maxText int) {
	room := maxText - len("[]")
	widths := make([]int, len(notes))
	for i, n := range notes {
		widths[i] = fit.Width(n.Text) + tagsWidth(n.Tags...)
		n.Text, n.Tags = "", []string{}
		room -= fit.Size(n) + len(",")
	}
	share := fit.Share(widths, room)
	for i := range notes {
		if widths[i] > share {
			notes[i].cut(share)
		}
	}
}

// cut fits the text and the tags into room, of which the tags get at most half.
func (n *note) cut(room int) {
	text, left := n.Text, room/2
	for i, tag := range n.Tags {
		left -= tagsWidth(tag)
		if left < 0 {
			n.Tags = n.Tags[:i]
			text += cutMarker
			break
		}
	}
	n.Text = fit.Text(text, room-tagsWidth(n.Tags...), cutMarker)
}

func tagsWidth(tags ...string) (width int) {
	for _, tag := range tags {
		width += fit.Width(tag) + len(`"",`)
	}
	return width
}
