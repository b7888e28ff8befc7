package memory

import (
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func forget(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_forget",
		Description: "Erase a note for good.",
		Capability:  authority.MemoryTrustedPromote,
		Schema:      tool.NewSchema(referenceSchema),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args reference) (tool.Result, error) {
			if err := store.ForgetNote(ctx, args.ID); err != nil {
				return nil, fail(err)
			}
			return tool.JSON(args)
		}),
	}
}
