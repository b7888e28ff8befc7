package memory

import (
	"context"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

type addArgs struct {
	Text string   `json:"text"`
	Tags []string `json:"tags"`
}

func add(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_add",
		Description: "Save a note in the memory that all hosts and agents share. Write one fact that stands alone.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"text":{"type":"string","minLength":1,"pattern":"\\S"},` +
			`"tags":{"type":"array","items":{"type":"string"}}` +
			`},"required":["text"],"additionalProperties":false}`),
		Capability: authority.MemorySourceAppend,
		Run: tool.Typed(func(ctx context.Context, call *tool.Call, args addArgs) (tool.Result, error) {
			if strings.TrimSpace(args.Text) == "" { // the schema knows only ASCII's spaces
				return nil, tool.Fail(tool.InvalidValue, "a note needs some text", nil)
			}
			added, err := store.AddNote(ctx, sessions.Note{
				Text:      args.Text,
				Tags:      args.Tags,
				SpeakerID: call.Caller.Speaker().ID,
				Trusted:   call.Caller.Tier().Holds(authority.MemoryTrustedPromote),
			})
			if err != nil {
				return nil, fail(err)
			}
			return tool.JSON(noteID{added.ID})
		}),
	}
}
