package memory

import (
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func promote(store *sessions.Store) *tool.Tool {
	return curator("memory_promote", "Trust a note, so that agents recall it unasked.", store.PromoteNote)
}

func forget(store *sessions.Store) *tool.Tool {
	return curator("memory_forget", "Delete a note for good.", store.ForgetNote)
}

// curator returns a tool with which the owner changes one note.
func curator(name, description string, change func(ctx context.Context, id string) error) *tool.Tool {
	return &tool.Tool{
		Name:        name,
		Description: description,
		Schema:      tool.NewSchema(idSchema),
		Capability:  authority.MemoryTrustedPromote,
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args noteID) (tool.Result, error) {
			if err := change(ctx, args.ID); err != nil {
				return nil, fail(err)
			}
			return tool.JSON(args)
		}),
	}
}
