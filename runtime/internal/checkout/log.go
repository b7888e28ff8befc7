package checkout

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/git"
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
