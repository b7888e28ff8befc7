package memory

import (
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func get(store *sessions.Store) *tool.Tool {
	return &tool.Tool{
		Name:        "memory_get",
		Description: "Read one whole note by its id.",
		Capability:  authority.MemoryRead,
		Schema:      tool.NewSchema(referenceSchema),
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args reference) (tool.Result, error) {
			found, err := store.Note(ctx, args.ID)
			if err != nil {
				return nil, fail(err)
			}
			return tool.JSON(present(found))
		}),
	}
}
