package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/worktree"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// contextLines is more than a diff's usual three, which saves reviewers a step.
const contextLines = 5

// siteOf returns that of the branch that is checked out.
func siteOf(ctx context.Context, repo *checkout.Checkout) (sessions.Site, error) {
	tree, _ := worktree.At(repo.Top()) // It is zero for a plain folder.
	branch, err := repo.Branch(ctx)
	return sessions.Site{Repository: cmp.Or(tree.Main, repo.Top()), Branch: cmp.Or(branch, sessions.Detached), WorkTree: repo.Top()}, err
}

// read returns the change that is the review's subject, and what has been finished of
// its files.
func (s Service) read(ctx context.Context, repo *checkout.Checkout, review *sessions.Review, req Request, names map[string]string) (*change, error) {
	if review.Subject.Staged && s.Owner != nil && s.Owner.Index != "" {
		if err := repo.UseIndex(s.Owner.Index); err != nil {
			return nil, err
		}
	}
	c, err := s.readSubject(ctx, repo, &review.Subject, req.Paths)
	if err != nil {
		return nil, err
	}
	c.compared = c.mask(describe(review.Subject, cmp.Or(review.Branch, "this branch"), c.diff))
	var patches strings.Builder
	for _, f := range c.files {
		fmt.Fprintln(&patches, f.Path, f.version.Patch)
	}
	c.digest = digest(patches.String())
	c.commits, c.isUncommitted, c.inputs = new(change), isUncommitted(review.Subject), digest(fmt.Sprint(c.compared, c.digest, c.selection, names))
	// A hook asks often with nothing new, and the commits then have nothing to add.
	if !review.Subject.Branch && c.diff.From != "" && (c.inputs != review.Settled || req.Fresh) {
		if err := c.readCommits(ctx, repo); err != nil {
			return nil, err
		}
	}
	var changed []string
	for _, f := range slices.Concat(c.files, c.commits.files) {
		changed = append(changed, f.Path, f.OldPath)
	}
	readings, err := s.Store.Readings(ctx, review.Repository, distinct(changed))
	if err != nil {
		return nil, err
	}
	c.coverage = &coverage{reviewID: review.ID, byPath: readings}
	return c, c.identifyCommits(ctx, repo)
}

// readSubject settles what a subject leaves open, and returns its change. No paths mean
// those that the subject has.
func (s Service) readSubject(ctx context.Context, repo *checkout.Checkout, subject *sessions.Subject, given []string) (*change, error) {
	if len(given) > 0 {
		subject.Paths = nil
	}
	for _, arg := range given {
		path, err := repo.Locate(s.Shares.Places(arg))
		if err != nil {
			return nil, err
		}
		subject.Paths = append(subject.Paths, path)
	}
	if subject.Paths == nil {
		subject.Paths = []string{repo.Path()}
	}

	sel := selection{paths: subject.Paths, exclude: slices.Concat(subject.Exclude, s.Exclude), withHunks: true}
	c, err := sel.read(ctx, repo, inGit(*subject))
	if err == nil && c.isEmpty() && inGit(*subject) == (checkout.Subject{}) {
		subject.Branch = true // The work has just been committed, most likely.
		c, err = sel.read(ctx, repo, inGit(*subject))
	}
	if err != nil {
		return nil, err
	}
	if has, err := repo.HasAll(ctx, c.diff.Span, subject.Paths[:len(given)]); err != nil || !has {
		return nil, cmp.Or(err, tool.Fail(tool.NotFound, "a path names no file on either side of the change; if it is a revision, give it as commit or as base", nil))
	}
	*subject = pin(*subject, c.diff.Span)
	return c, nil
}

// A selection narrows a change.
type selection struct {
	paths   []string
	exclude exclusions
	// withHunks also gives each version its patch.
	withHunks bool
}

func (sel selection) read(ctx context.Context, repo *checkout.Checkout, subject checkout.Subject) (*change, error) {
	span, err := repo.Span(ctx, subject)
	if err != nil {
		return nil, err
	}
	return sel.survey(ctx, repo, span)
}

// survey returns a change. One that is too large to hold is read in batches. Each file
// then has its version, but only those of the first batch have their texts.
func (sel selection) survey(ctx context.Context, repo *checkout.Checkout, span checkout.Span) (*change, error) {
	c, err := sel.batch(ctx, repo, span)
	for more := err == nil; more; {
		more = false
		err = c.readAgain(ctx, repo, func(f *file) bool { return f.obstacle == unread }, func(f, read *file) {
			f.version, f.obstacle, f.NotUTF8, more = read.version, read.obstacle, read.NotUTF8, true
		})
	}
	return c, err
}

func (sel selection) batch(ctx context.Context, repo *checkout.Checkout, span checkout.Span) (*change, error) {
	diff, err := repo.Survey(ctx, span, sel.paths, func(f checkout.File) bool { return skipByName(f, sel.exclude) == "" })
	if err != nil {
		return nil, err
	}
	c := newChange(repo.Source, diff, sel)
	if !sel.withHunks {
		return c, nil
	}
	files := make([]checkout.File, len(c.files))
	for i, f := range c.files {
		files[i] = f.File
	}
	err = repo.AddHunks(ctx, files, contextLines)
	for i, f := range c.files {
		f.File, f.obstacle = files[i], cmp.Or(f.obstacle, obstacleOf(files[i].Omission))
		f.version.Patch = patchOf(f.version.Notes, f.Hunks, f.Texts.New)
	}
	return c, err
}

// readAgain reads one batch of the wanted files among those that there was no room for.
func (c *change) readAgain(ctx context.Context, repo *checkout.Checkout, wanted func(*file) bool, take func(f, read *file)) error {
	sel, files := c.selection, map[string]*file{}
	for _, f := range c.files {
		if f.Omission == checkout.NoRoom && wanted(f) {
			files[f.Path] = f
		}
	}
	if sel.paths = slices.Collect(maps.Keys(files)); len(files) == 0 {
		return nil
	}
	batch, err := sel.batch(ctx, repo, c.diff.Span)
	if err != nil {
		return err
	}
	for _, read := range batch.files {
		if f := files[read.Path]; f != nil && read.Omission != checkout.NoRoom {
			take(f, read)
		}
	}
	return nil
}

// reread returns the change as it is now, between the same ends. A file that differs
// from the one that the round read has that as its obstacle.
func (c *change) reread(ctx context.Context) (*change, error) {
	if c.diff.To != "" {
		return c, nil // Commits do not change.
	}
	now, err := checkout.Look(ctx, c.source, func(ctx context.Context, repo *checkout.Checkout) (*change, error) {
		return selection{paths: c.selection.paths, exclude: c.selection.exclude}.survey(ctx, repo, c.diff.Span)
	})
	if err != nil {
		return nil, err
	}
	now.compared = c.compared
	for _, f := range now.files {
		if read := c.changed(f.Path); read != nil && isSame(read.version, f.version) {
			f.obstacle, f.finishedBy = cmp.Or(f.obstacle, read.obstacle), read.finishedBy
		} else {
			f.obstacle = cmp.Or(f.obstacle, "it was edited while the round ran; review again")
		}
	}
	return now, nil
}

// readCode reads what a round needs and the change lacks: the files that findings are
// in, and as many as there is room for of those that reviewers have yet to finish.
func (c *change) readCode(ctx context.Context, repo *checkout.Checkout, findings []sessions.Finding) (err error) {
	quoted := map[string]bool{}
	for _, f := range findings {
		paths := pathsOf(f)
		for _, fix := range f.Fixes {
			paths = append(paths, fix.Files...)
		}
		for _, path := range paths {
			quoted[path] = true
		}
	}
	var changed, unchanged []string
	hides := c.hides()
	for path := range quoted {
		if c.changed(path) != nil {
			changed = append(changed, path)
		} else if !hides(path) {
			unchanged = append(unchanged, path)
		}
	}
	if c.others, err = c.readUnchanged(ctx, repo, c.diff.Span, unchanged); err == nil && !c.diff.ToWorkTree() {
		c.working, err = c.readUnchanged(ctx, repo, checkout.Span{}, changed)
	}
	if err != nil {
		return err
	}
	return c.readAgain(ctx, repo, func(f *file) bool { return len(f.wanted) > 0 || quoted[f.Path] }, func(f, read *file) {
		if read.version == f.version {
			f.File = read.File
		}
	})
}

// readUnchanged reads files as they are at the end of a span. It leaves out those that
// the source hides, and those that have no text.
func (c *change) readUnchanged(ctx context.Context, repo *checkout.Checkout, span checkout.Span, paths []string) (map[string]*file, error) {
	read, err := repo.Unchanged(ctx, span, paths)
	files := map[string]*file{}
	for _, f := range read {
		if f.Path = c.mask(f.Path); f.Omission == "" && f.LinksTo == "" {
			files[f.OldPath] = &file{File: f, version: sessions.Version{New: digest(f.Texts.New)}}
		}
	}
	return files, err
}

// sinceKept cuts each patch down to its difference from a copy that the review has kept.
func (s Service) sinceKept(ctx context.Context, repo *checkout.Checkout, reviewID string, patches []patch) ([]patch, error) {
	var (
		edited []*patch
		pairs  []git.Texts
	)
	for i, p := range patches {
		if len(p.starts) == 0 {
			continue
		}
		copies, err := s.Store.Copies(ctx, reviewID, p.starts)
		if err != nil {
			return nil, err
		}
		if kept, found := nearest(p.file, copies); found {
			patches[i].since, patches[i].old = kept.Digest, kept.Text
			edited, pairs = append(edited, &patches[i]), append(pairs, git.Texts{Old: kept.Text, New: p.file.Texts.New})
		}
	}
	hunks, err := repo.Compare(ctx, pairs, contextLines)
	for i := range hunks {
		edited[i].hunks = hunks[i]
	}
	return patches, err
}
