package memory

import (
	"cmp"
	"context"
	"slices"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const (
	defaultLimit = 8
	// maxLimit notes always fit a result, once their texts are cut.
	maxLimit = 100
	cutMark  = "… [cut; memory_get has the whole note]"
)

type searchArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func search(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_search",
		Description: "Search the shared notes, best match first. The query is plain words. Only notes marked trusted have been vetted by the owner.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"query":{"type":"string","minLength":1},` +
			`"limit":{"type":"integer","minimum":1,"description":"8 by default; at most 100 are returned."}` +
			`},"required":["query"],"additionalProperties":false}`),
		Capability: authority.MemoryRead,
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args searchArgs) (tool.Result, error) {
			found, err := store.SearchNotes(ctx, args.Query, sessions.NoteFilter{Limit: min(cmp.Or(args.Limit, defaultLimit), maxLimit)})
			if err != nil {
				return nil, fail(err)
			}
			return fit(found)
		}),
	}
}

// fit keeps every note, and cuts the longest until the result is within limit.
func fit(found []sessions.Note) (tool.Result, error) {
	notes := make([]note, len(found))
	for size := tool.MaxText; ; size = size * 3 / 4 {
		for i, n := range found {
			notes[i] = cut(show(n), size)
		}
		if result, err := tool.JSON(notes); err != nil || len(result[0].Text) <= tool.MaxText || size == 0 {
			return result, err
		}
	}
}

// cut gives a note's text size bytes, and its tags as many again.
func cut(n note, size int) note {
	left := size
	firstLost := slices.IndexFunc(n.Tags, func(tag string) bool {
		left -= len(tag) + len(`"",`)
		return left < 0
	})
	if firstLost >= 0 {
		n.Tags = n.Tags[:firstLost]
	}
	if firstLost >= 0 || len(n.Text) > size {
		n.Text = tool.Clip(n.Text, size) + cutMark
	}
	return n
}
