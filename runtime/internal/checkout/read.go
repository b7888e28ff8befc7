package checkout

import (
	"context"
	"fmt"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

const (
	maxBlob  = 32 << 20
	maxLinks = 8
)

// Read returns the source's file as a revision has it. The bytes are neither
// decoded nor masked.
func (s Source) Read(ctx context.Context, revision string) (string, error) {
	return look(ctx, s, func(ctx context.Context, v *view) (string, error) {
		commit, err := v.repo.Resolve(ctx, revision)
		if err != nil {
			return "", err
		}
		path := v.path
		for range maxLinks {
			entry, err := v.repo.Lookup(ctx, commit, path)
			if err == nil {
				err = v.followRenames(ctx, commit, entry)
			}
			if err != nil {
				return "", err
			}
			content, err := v.blob(ctx, entry)
			if err != nil || entry.Mode != git.Symlink {
				return content, err
			}
			if path, err = v.linkTarget(path, content); err != nil {
				return "", notFound(err)
			}
		}
		return "", errNotFound
	})
}

func (v *view) blob(ctx context.Context, entry git.Entry) (string, error) {
	if entry.Path != "" {
		if err := v.check(entry); err != nil {
			return "", notFound(err)
		}
	}
	switch entry.Mode {
	case "":
		return "", errNotFound
	case git.Directory, git.Submodule:
		return "", tool.Fail(tool.InvalidValue, "path is a directory in that revision; name a file", nil)
	}
	ids := []git.ID{entry.ID}
	sizes, err := v.repo.Sizes(ctx, ids)
	switch size, present := sizes[entry.ID]; {
	case err != nil:
		return "", err
	case !present:
		return "", fmt.Errorf("%w: blob %s is missing", git.ErrUnreadable, entry.ID)
	case size > maxBlob:
		return "", tool.Fail(tool.TooLarge, "the file is over the limit of 32 MiB in that revision", nil)
	}
	blobs, err := v.repo.Blobs(ctx, ids)
	return blobs[entry.ID], err
}

// notFound takes an error from package share, and keeps only a fault.
func notFound(err error) error {
	if share.IsFault(err) {
		return err
	}
	return errNotFound
}
