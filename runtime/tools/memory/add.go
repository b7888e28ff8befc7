package memory

import (
	"context"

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
		Description: "Save a note that later sessions and other hosts can find. Write one self-contained fact or decision. Returns its id.",
		Capability:  authority.MemorySourceAppend,
		Schema: tool.NewSchema(`{
			"type": "object",
			"properties": {
				"text": {"type": "string", "minLength": 1, "pattern": "\\S", "description": "The note, up to 64 KiB."},
				"tags": {"type": "array", "items": {"type": "string"}, "description": "More words to find it by."}
			},
			"required": ["text"],
			"additionalProperties": false
		}`),
		Run: tool.Typed(func(ctx context.Context, call *tool.Call, args addArgs) (tool.Result, error) {
			added, err := store.AddNote(ctx, sessions.Note{
				Text:      args.Text,
				Tags:      args.Tags,
				SpeakerID: call.Caller.Speaker().ID,
				Trusted:   call.Caller.Tier() == authority.Owner,
			})
			if err != nil {
				return nil, fail(err)
			}
			return tool.JSON(reference{added.ID})
		}),
	}
}
