package memory

import (
	"cmp"
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/internal/fit"
	"openprogram.internal/sessions"
)

const (
	defaultLimit = 8
	// maxLimit is as many notes as are sure to fit, each with some of its text.
	maxLimit = 100

	cutMarker = "… [cut: memory_get has the whole note]"
)

type searchArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func search(store *sessions.Store) *tool.Tool {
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
				notes[i] = present(n)
			}
			result, err := tool.JSON(notes)
			if err != nil || len(result[0].Text) <= tool.MaxText {
				return result, err
			}
			shorten(notes)
			return tool.JSON(notes)
		}),
	}
}

// shorten cuts the longest notes until all of them fit in one result.
func shorten(notes []note) {
	room := tool.MaxText - len("[]")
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
		if left -= tagsWidth(tag); left < 0 {
			n.Tags, text = n.Tags[:i], text+cutMarker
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
