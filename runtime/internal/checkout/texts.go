package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
)

// Texts returns files of the source's repository as [File.Texts] would hold
// them, from a commit or else from the work tree. A file that is not there is
// empty. One that is hidden, binary, unreadable or over the limits of a diff is
// left out.
func (s Source) Texts(ctx context.Context, commit git.ID, paths []string) (map[string]string, error) {
	return look(ctx, s, func(ctx context.Context, v *view) (map[string]string, error) {
		var (
			changes []git.Change
			texts   = map[string]string{}
		)
		for _, path := range paths {
			entry, err := v.find(ctx, commit, path)
			switch {
			case err != nil:
				return nil, err
			case entry.Mode == git.Regular || entry.Mode == git.Executable:
				changes = append(changes, git.Change{New: entry})
			case entry.Path != "" && entry.Mode == "":
				texts[path] = ""
			}
		}
		pairs, err := v.load(ctx, changes, commit == "")
		for _, p := range pairs {
			if f := v.describe(p); f.Omission == "" {
				texts[f.Path] = f.Texts.New
			}
		}
		return texts, err
	})
}

// find returns an entry without a path for what may not be seen, and one
// without a mode for what is not there.
func (v *view) find(ctx context.Context, commit git.ID, path string) (git.Entry, error) {
	entry := git.Entry{Path: path}
	if err := v.check(entry); err != nil {
		return git.Entry{}, share.OnlyFault(err)
	}
	if commit == "" {
		if _, err := os.Lstat(filepath.Join(v.repo.Top, path)); !errors.Is(err, fs.ErrNotExist) {
			entry.Mode = git.Regular // Whatever else it is will fail to be read.
		}
		return entry, nil
	}
	found, err := v.repo.Lookup(ctx, commit, path)
	if err != nil || found.Path == "" {
		return entry, err
	}
	if err := v.followRenames(ctx, commit, found); err != nil || v.formerNames[path] {
		return git.Entry{}, err
	}
	return found, nil
}

// Compare returns the hunks between each pair of texts.
func (s Source) Compare(ctx context.Context, pairs []git.Texts, contextLines int) ([][]git.Hunk, error) {
	return look(ctx, s, func(ctx context.Context, v *view) ([][]git.Hunk, error) {
		return v.repo.Hunks(ctx, pairs, contextLines)
	})
}
