package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"openprogram.internal/sessions"
)

func (p *program) backupCommand() command {
	return command{
		usage:   "mcp-serve backup FILE",
		summary: "Copy the sessions and notes to a new file, even while servers run.\nTo restore it, stop the servers, move state.db* away, and copy FILE to state.db.",
		example: "mcp-serve backup ~/mcp-serve-backup.db",
		run: p.withStore(func(ctx context.Context, store *sessions.Store, args []string) error {
			file, err := backupPath(args[0])
			if err != nil {
				return err
			}
			if err := store.Backup(ctx, file); err != nil {
				return err
			}
			p.println("Wrote " + file + ".")
			return nil
		}),
	}
}

func backupPath(typed string) (string, error) {
	if _, name := filepath.Split(typed); name == "" {
		return "", usageError("FILE must name a file, not a directory")
	}
	file, err := absolute(typed)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Dir(file)); errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("there is no directory %s; make it first", filepath.Dir(file))
	}
	return file, nil
}

func (p *program) compactCommand() command {
	return command{
		usage:   "mcp-serve compact",
		summary: "Give back the disk space of deleted sessions and notes.\nServers can read meanwhile, but their writes wait.",
		example: "mcp-serve compact",
		run: p.withStore(func(ctx context.Context, store *sessions.Store, _ []string) error {
			before, _, err := store.Space(ctx)
			if err != nil {
				return err
			}
			if err := store.Compact(ctx); err != nil {
				return err
			}
			after, _, err := store.Space(ctx)
			if err != nil {
				return err
			}
			if err := checkErased(store); err != nil {
				return err
			}
			p.println(fmt.Sprintf("The database went from %.1f MB to %.1f MB.", float64(before)/1e6, float64(after)/1e6))
			return nil
		}),
	}
}

// checkErased fails if what was deleted can still be read from the disk.
func checkErased(store *sessions.Store) error {
	if store.Lingering() {
		return errors.New("deleted text may still be on the disk, since the database's log is in use and could not be emptied; " +
			"close any other program that is reading the database, and run `mcp-serve compact`")
	}
	return nil
}
