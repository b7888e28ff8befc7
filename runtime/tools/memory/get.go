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
		Schema:      tool.NewSchema(idSchema),
		Capability:  authority.MemoryRead,
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args noteID) (tool.Result, error) {
			found, err := store.Note(ctx, args.ID)
			if err != nil {
				return nil, fail(err)
			}
			return tool.JSON(show(found))
		}),
	}
}
