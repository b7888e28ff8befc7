package review

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/worktree"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const (
	// contextLines is more than a diff's usual three, which saves reviewers a step.
	contextLines = 5
	// maxConventions bounds how much of an instruction file is read.
	maxConventions = 1 << 20
)

// WorkTree returns the top of the git work tree that holds dir, a real path, or "".
func WorkTree(dir string) string {
	for tree := range worktree.Above(dir) {
		return tree.Dir
	}
	return ""
}

// read returns the change that is the review's subject, with all else that a round
// needs of the repository. It notes in the review what it found, and where. No paths
// mean those of the last round.
func (s Service) read(ctx context.Context, call *tool.Call, review *sessions.Review, paths []string) (*change, error) {
	where := s.lastPath(review)
	if len(paths) > 0 {
		where = paths[0]
	}
	source, err := s.source(call, where)
	if err != nil {
		return nil, err
	}
	if review.Subject.Staged {
		source.Index = s.Index
	}
	return checkout.Look(ctx, source, func(ctx context.Context, repo *checkout.Checkout) (*change, error) {
		tree, _ := worktree.At(repo.Top()) // Git has just read it.
		if review.Repository != "" && review.Repository != tree.Main {
			return nil, tool.Fail(tool.InvalidValue, "that review is of another repository; leave review_id out to start one here", nil)
		}
		review.Repository, review.WorkTree = tree.Main, repo.Top()
		c, err := s.readSubject(ctx, repo, &review.Subject, paths)
		if err != nil {
			return nil, err
		}
		review.Focus = c.mask(review.Focus)
		if call.MayCall(readTool) {
			c.conventions = c.readConventions()
		}
		if c.dismissals, err = s.Store.Dismissals(ctx, review.Repository); err != nil {
			return nil, err
		}
		if isUncommitted(review.Subject) {
			if c.uncovered, err = s.hasUncoveredCommits(ctx, repo, c); err != nil {
				return nil, err
			}
		}
		c.others, err = c.readUnchanged(ctx, repo, c.leftBehind(review)...)
		return c, err
	})
}

// readSubject settles what a subject leaves open, and returns its change.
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

	sel := selection{subject.Paths, slices.Concat(subject.Exclude, s.Exclude)}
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
	*subject, c.compared = pin(*subject, c.diff.Span), c.mask(describe(*subject, c.diff))
	return c, c.addHunks(ctx, repo)
}

// A selection narrows a change.
type selection struct {
	paths   []string
	exclude exclusions
}

func (sel selection) read(ctx context.Context, repo *checkout.Checkout, subject checkout.Subject) (*change, error) {
	span, err := repo.Span(ctx, subject)
	if err != nil {
		return nil, err
	}
	return sel.survey(ctx, repo, span)
}

// survey returns a change without its hunks.
func (sel selection) survey(ctx context.Context, repo *checkout.Checkout, span checkout.Span) (*change, error) {
	diff, err := repo.Survey(ctx, span, sel.paths, func(f checkout.File) bool { return skipByName(f, sel.exclude) == "" })
	if err != nil {
		return nil, err
	}
	return newChange(repo.Source, diff, sel), nil
}

func (c *change) addHunks(ctx context.Context, repo *checkout.Checkout) error {
	files := make([]checkout.File, len(c.files))
	for i, f := range c.files {
		files[i] = f.File
	}
	err := repo.AddHunks(ctx, files, contextLines)
	for i, f := range c.files {
		f.File, f.obstacle = files[i], cmp.Or(f.obstacle, obstacleOf(files[i].Omission))
	}
	return err
}

// reread returns the change as it is now, between the same ends. A file that differs
// from the one that the round read has that as its obstacle.
func (c *change) reread(ctx context.Context) (*change, error) {
	if c.diff.To != "" {
		return c, nil // Commits do not change.
	}
	now, err := checkout.Look(ctx, c.source, func(ctx context.Context, repo *checkout.Checkout) (*change, error) {
		return c.selection.survey(ctx, repo, c.diff.Span)
	})
	if err != nil {
		return nil, err
	}
	now.compared, now.uncovered = c.compared, c.uncovered
	for _, f := range now.files {
		if read := c.changed(f.Path); read != nil && read.version == f.version {
			f.obstacle = cmp.Or(f.obstacle, read.obstacle)
		} else {
			f.obstacle = cmp.Or(f.obstacle, "it was edited while the round ran; review again")
		}
	}
	return now, nil
}

// hasUncoveredCommits reports whether the branch's commits before a change hold
// anything that no reviewer has finished. A history that has never been pushed does
// not count, nor does one whose default branch is unknown.
func (s Service) hasUncoveredCommits(ctx context.Context, repo *checkout.Checkout, c *change) (bool, error) {
	span, err := repo.Span(ctx, checkout.Subject{Branch: true, Head: string(c.diff.From)})
	if err != nil || span.From == "" || span.From == span.To {
		return false, ctx.Err()
	}
	commits, err := c.selection.survey(ctx, repo, span)
	if err != nil {
		return true, ctx.Err() // Then no round can have read them either.
	}
	reviews, err := s.Store.RecentReviews(ctx, c.diff.Top)
	return !isCovered(commits, reviews), err
}

// leftBehind returns the paths that earlier rounds knew and the change lacks.
func (c *change) leftBehind(review *sessions.Review) (paths []string) {
	for _, f := range review.Findings {
		paths = append(paths, f.Path)
	}
	for _, id := range review.Agents {
		paths = slices.AppendSeq(paths, maps.Keys(review.Seen[id]))
	}
	slices.Sort(paths)
	hides := c.hides()
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return c.changed(path) != nil || hides(path) })
}

// readUnchanged reads files as they are at the end of the change. It leaves out
// those that the source hides.
func (c *change) readUnchanged(ctx context.Context, repo *checkout.Checkout, paths ...string) (map[string]*file, error) {
	read, err := repo.Unchanged(ctx, c.diff.Span, paths)
	files := map[string]*file{}
	for _, f := range read {
		f.Path = c.mask(f.Path)
		files[f.OldPath] = &file{File: f, version: sessions.Version{New: digest(f.Texts.New)}}
	}
	return files, err
}

// readConventions looks at the top of the repository, or of the share if that is
// narrower.
func (c *change) readConventions() (files []agent.Attachment) {
	dir := c.inShare("")
	if !filepath.IsLocal(dir) {
		dir = ""
	}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		rel := filepath.Join(dir, name)
		f, err := c.diff.Folder.Open(rel, c.source.Restricted)
		if err != nil {
			continue // It is missing or hidden, or is a link to the other.
		}
		data, readErr := io.ReadAll(io.NewSectionReader(f, 0, min(f.Size, maxConventions)))
		f.Close()
		if text, err := c.source.Masks.Decode(data); readErr == nil && err == nil && len(text) > 0 {
			title := "The project's conventions, in " + filepath.Join(c.diff.Folder.Name(), rel)
			files = append(files, agent.Attachment{Title: title, Content: tool.Text(string(text))})
		}
	}
	return files
}

// compareWithKept gives their hunks to the patches that start from a text that the
// review has kept.
func (c *change) compareWithKept(ctx context.Context, claim *sessions.ReviewClaim, patches []patch) error {
	var (
		updates []*patch
		digests []string
	)
	for i, p := range patches {
		if p.since != "" {
			updates, digests = append(updates, &patches[i]), append(digests, p.since)
		}
	}
	if updates == nil {
		return nil
	}
	kept, err := claim.Texts(ctx, digests)
	if err != nil {
		return err
	}
	pairs := make([]git.Texts, len(updates))
	for i, p := range updates {
		pairs[i] = git.Texts{Old: kept[p.since], New: p.file.Texts.New}
	}
	hunks, err := checkout.Look(ctx, c.source, func(ctx context.Context, repo *checkout.Checkout) ([][]git.Hunk, error) {
		return repo.Compare(ctx, pairs, contextLines)
	})
	for i := range hunks {
		*updates[i] = newPatch(updates[i].file, updates[i].since, hunks[i])
	}
	return err
}
