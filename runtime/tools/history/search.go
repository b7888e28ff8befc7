package history

import (
	"cmp"
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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
