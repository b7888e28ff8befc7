package memory

import (
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func promote(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_promote",
		Description: "Mark a note as trusted, so that it is recalled into the agent's prompt.",
		Capability:  authority.MemoryTrustedPromote,
		Schema:      tool.NewSchema(referenceSchema),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args reference) (tool.Result, error) {
			if err := store.PromoteNote(ctx, args.ID); err != nil {
				return nil, fail(err)
			}
			return tool.JSON(args)
		}),
	}
}
