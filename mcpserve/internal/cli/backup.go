package cli

import (
	"context"

	"openprogram.internal/sessions"
)

func (p *program) backupCommand() command {
	return command{
		usage:   "mcp-serve backup FILE",
		summary: "Copy the sessions and notes to a new file, even while servers run.\nTo restore it, stop the servers, move state.db* away, and copy FILE to state.db.",
		example: "mcp-serve backup ~/mcp-serve-backup.db",
		run: p.withStore(func(ctx context.Context, store *sessions.Store, args []string) error {
			file, err := absolute(args[0])
			if err == nil {
				err = store.Backup(ctx, file)
			}
			if err == nil {
				p.println("Wrote " + file + ".")
			}
			return err
		}),
	}
}
