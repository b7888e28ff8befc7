package history

import (
	"cmp"
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/internal/stored"
	"openprogram.internal/sessions"
)

const (
	defaultHits = 8
	maxHits     = 100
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

func search(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "session_search",
		Description: "Search the prompts and answers of all past sessions, best match first. The query is plain words.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"query":{"type":"string","minLength":1},` +
			`"limit":{"type":"integer","minimum":1,"description":"8 by default; at most 100 are returned."}` +
			`},"required":["query"],"additionalProperties":false}`),
		Capability: authority.Reply,
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args searchArgs) (tool.Result, error) {
			found, err := store.SearchSessions(ctx, args.Query, min(cmp.Or(args.Limit, defaultHits), maxHits))
			if err != nil {
				return nil, stored.Fail(err)
			}
			return fitHits(found)
		}),
	}
}

// fitHits drops the worst hits until the result is within the limit, and says
// so in the last snippet.
func fitHits(found []sessions.Hit) (tool.Result, error) {
	hits := make([]hit, len(found))
	for i, h := range found {
		hits[i] = hit(h)
	}
	for {
		if result, err := tool.JSON(hits); err != nil || len(result[0].Text) <= tool.MaxText || len(hits) == 1 {
			return result, err
		}
		hits = hits[:len(hits)-1]
		hits[len(hits)-1].Snippet += " [more matches were left out; use a narrower query]"
	}
}
