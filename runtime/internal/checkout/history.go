package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

// A Log is some commits, newest first, with their text masked.
type Log struct {
	Commits []git.Commit
	// More is whether older commits follow.
	More bool
	// Shallow is whether the log ends because the clone has no older commits.
	Shallow bool
}

// Log returns the commits that changed the source's path. The revision may be
// empty for HEAD, or a range.
func (s Source) Log(ctx context.Context, revision string, skip, limit int) (Log, error) {
	return look(ctx, s, func(ctx context.Context, v *view) (Log, error) {
		q := git.LogQuery{Path: v.path, Skip: skip, Limit: limit + 1}
		var (
			commits []git.Commit
			err     error
		)
		if q.Without, q.Tip, err = v.logRange(ctx, revision); err == nil && q.Tip != "" {
			commits, err = v.repo.Log(ctx, q)
		}
		if err != nil {
			return Log{}, err
		}
		if len(commits) == 0 && skip == 0 && !v.onDisk {
			return Log{}, errNotFound
		}
		return v.log(commits[:min(len(commits), limit)], len(commits) > limit), nil
	})
}

func (v *view) logRange(ctx context.Context, revision string) (without, tip git.ID, err error) {
	from, to, isRange := splitRange(revision)
	switch {
	case revision == "":
		tip, err = v.repo.Head(ctx)
	case !isRange:
		tip, err = v.repo.Resolve(ctx, revision)
	default:
		if without, err = v.repo.Resolve(ctx, from); err == nil {
			tip, err = v.repo.Resolve(ctx, to)
		}
	}
	return without, tip, err
}

func (v *view) log(commits []git.Commit, more bool) Log {
	isCut := func(c git.Commit) bool { return c.Cut }
	log := Log{More: more, Shallow: !more && slices.ContainsFunc(commits, isCut)}
	for _, c := range commits {
		if c.Cut && v.shared != "" {
			continue // it may have changed only what is outside the share
		}
		c.Author, c.Message = v.clean(c.Author), v.clean(c.Message)
		log.Commits = append(log.Commits, c)
	}
	return log
}

// splitRange reads A..B and A...B, in which a missing end is HEAD.
func splitRange(revision string) (from, to string, isRange bool) {
	from, to, isRange = strings.Cut(revision, "..")
	return cmp.Or(from, "HEAD"), cmp.Or(strings.TrimPrefix(to, "."), "HEAD"), isRange
}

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
