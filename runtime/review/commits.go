package review

import (
	"context"
	"slices"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

// readCommits reads what the branch has committed before a change. A history that has
// never been pushed does not count, nor does one whose default branch is unknown.
func (c *change) readCommits(ctx context.Context, repo *checkout.Checkout) error {
	span, err := repo.Span(ctx, checkout.Subject{Branch: true, Head: string(c.diff.From)})
	if err != nil || span.From == "" || span.From == span.To {
		return ctx.Err()
	}
	if commits, err := (selection{paths: c.selection.paths, exclude: c.selection.exclude, room: maxHeld / 2}).survey(ctx, repo, span); err == nil {
		c.commits = commits
	} else {
		c.commits.isUnreadable = true
	}
	return ctx.Err()
}

// identifyCommits gives the files of the commits their patches, both without the change
// that is on top of them and with it. Only that lets a rebase be seen through later.
func (c *change) identifyCommits(ctx context.Context, repo *checkout.Checkout) error {
	var (
		versions []*sessions.Version
		pairs    []git.Texts
	)
	identify := func(f *file, v *sessions.Version, texts git.Texts) {
		if v.Patch = c.coverage.patchOf(f, *v); v.Patch == "" {
			versions, pairs = append(versions, v), append(pairs, texts)
		}
	}
	for _, committed := range c.commits.files {
		if committed.Omission != "" {
			continue
		}
		identify(committed, &committed.version, committed.Texts)
		if f := c.changed(committed.Path); f != nil && f.Omission == "" {
			if f.whole = compose(committed.version, f.version); f.whole != (sessions.Version{}) {
				identify(f, &f.whole, git.Texts{Old: committed.Texts.Old, New: f.Texts.New})
			}
		}
	}
	hunks, err := repo.Compare(ctx, pairs, contextLines)
	for i := range hunks {
		versions[i].Patch = patchOf(versions[i].Notes, hunks[i], pairs[i].New)
	}
	return err
}

// hasUncoveredCommits reports whether the commits before uncommitted work hold anything that
// no reviewer has finished, alone or together with the work on top of it.
func (c *change) hasUncoveredCommits() bool {
	if !c.isUncommitted {
		return false
	}
	return c.commits.isUnreadable || len(c.commits.hidden) > 0 || slices.ContainsFunc(c.commits.files, func(committed *file) bool {
		f := c.changed(committed.Path)
		return !c.coverage.has(committed) && (f == nil || makeUp(c.coverage.of(anyone, f), f.whole) == nil)
	})
}
