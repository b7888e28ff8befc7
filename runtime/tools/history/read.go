package history

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/internal/stored"
	"openprogram.internal/sessions"
)

const (
	defaultPage = 20
	// pageRoom is what is left of a result for the messages.
	pageRoom = tool.MaxText - len(`{"messages":[],"more":false}`)
	cutMark  = "… [cut; session_get has the whole message]"
)

type readArgs struct {
	SessionID string `json:"session_id"`
	Before    string `json:"before"`
	Limit     int    `json:"limit"`
}

type page struct {
	Messages []Entry `json:"messages"`
	More     bool    `json:"more"`
}

func read(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "session_read",
		Description: "Read the end of a session, oldest message first. If more is true, pass the first message's id as before to get the page above.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"session_id":{"type":"string","minLength":1},` +
			`"before":{"type":"string","description":"A message id."},` +
			`"limit":{"type":"integer","minimum":1,"description":"Messages; 20 by default."}` +
			`},"required":["session_id"],"additionalProperties":false}`),
		Capability: authority.Reply,
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args readArgs) (tool.Result, error) {
			p, err := fill(store.TranscriptBefore(ctx, args.SessionID, args.Before), cmp.Or(args.Limit, defaultPage))
			if errors.Is(err, sessions.ErrNotFound) {
				return nil, tool.Fail(tool.NotFound, "there is no such session, or no such message in it", nil)
			} else if err != nil {
				return nil, stored.Fail(err)
			}
			return tool.JSON(p)
		}),
	}
}

// fill takes messages, newest first, while they fit. A page always has one,
// cut if need be, so that paging never stands still.
func fill(newestFirst iter.Seq2[sessions.Message, error], limit int) (page, error) {
	p, room := page{Messages: []Entry{}}, pageRoom
	for m, err := range newestFirst {
		if err != nil {
			return page{}, err
		}
		e := entry(m)
		size := encodedSize(e)
		if p.More = len(p.Messages) == limit || len(p.Messages) > 0 && size > room; p.More {
			break
		}
		for keep := room; size > room; keep = keep * 7 / 8 {
			e.Content = tool.Clip(m.Text, keep) + cutMark
			size = encodedSize(e)
		}
		p.Messages, room = append(p.Messages, e), room-size
	}
	slices.Reverse(p.Messages)
	return p, nil
}

// encodedSize counts the comma that follows an entry.
func encodedSize(e Entry) int {
	result, _ := tool.JSON(e) // strings and a time always encode
	return len(result[0].Text) + 1
}
