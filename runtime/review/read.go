package review

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/worktree"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A review reads only what the owner's rules allow to all of these tools.
const (
	// ToolName is that of the tool that starts a round.
	ToolName = "review"
	diffTool = "shared_diff"
	readTool = "shared_read"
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

// claim takes the sole right to change a review, for a caller that may read changes.
func (s Service) claim(ctx context.Context, call *tool.Call, id string) (*sessions.ReviewClaim, sessions.Review, error) {
	if !call.MayCall(diffTool) {
		return nil, sessions.Review{}, tool.Fail(tool.InvalidValue, "review needs shared_diff, which this caller cannot call on this path; have the owner run `mcp-serve expose shared_diff`, or check the rules", nil)
	}
	return s.Store.ClaimReview(ctx, id)
}

// read returns the change that is the review's subject, and notes in the review
// where it was found. An empty path means that of the last round.
func (s Service) read(ctx context.Context, call *tool.Call, review *sessions.Review, path string) (*change, error) {
	source, err := s.source(call, cmp.Or(path, s.lastPath(review)))
	if err != nil {
		return nil, err
	}
	subject := review.Subject
	diff, err := source.Diff(ctx, checkout.Request{
		Base: cmp.Or(subject.Pinned, subject.Base), Head: subject.Head, Staged: subject.Staged, Context: contextLines,
	})
	if err != nil {
		return nil, err
	}
	tree, _ := worktree.At(diff.Top) // Git has just read it.
	if review.Repository != "" && review.Repository != tree.Main {
		return nil, tool.Fail(tool.InvalidValue, "that review is of another repository; leave review_id out to start one here", nil)
	}
	c := newChange(source, diff)
	subject.Path = diff.Path
	review.Repository, review.WorkTree, review.Subject = tree.Main, diff.Top, pin(subject, diff.From)
	review.Files, review.Hidden, review.Focus = len(diff.Files), diff.Hidden, c.mask(review.Focus)

	if call.MayCall(readTool) {
		c.conventions = c.readConventions()
	}
	if c.dismissals, err = s.Store.Dismissals(ctx, review.Repository); err != nil {
		return nil, err
	}
	c.others, err = c.readUnchanged(ctx, source, c.leftBehind(review)...)
	return c, err
}

// source reads as shared_diff would, and under the rules for review as well.
func (s Service) source(call *tool.Call, path string) (checkout.Source, error) {
	source, err := s.Source(call, path)
	restricted := source.Restricted
	source.Restricted = func(p authority.Path) bool { return restricted(p) || call.Restricted(ToolName, p) }
	return source, err
}

// lastPath is what the last round read or, for a host that works in another of
// the repository's work trees, the same place there.
func (s Service) lastPath(review *sessions.Review) string {
	if review.WorkTree == "" {
		return ""
	}
	path := filepath.Join(review.WorkTree, review.Subject.Path)
	if project := s.Settings.Project; project != nil && len(s.Shares.Places(path)) == 0 {
		return filepath.Join(project.Dir(), review.Subject.Path)
	}
	return path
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
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return c.changed(path) != nil })
}

// readUnchanged reads files as they are at the end of the change. It leaves out
// those that the source hides.
func (c *change) readUnchanged(ctx context.Context, source checkout.Source, paths ...string) (map[string]*file, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	commit := c.diff.To
	if c.diff.Staged {
		commit = c.diff.From
	}
	texts, err := source.Texts(ctx, commit, paths)
	files := map[string]*file{}
	for path, text := range texts {
		files[path] = &file{
			checkout.File{Path: c.mask(path), OldPath: path, Shown: c.show(path), Texts: git.Texts{Old: text, New: text}},
			sessions.Version{New: digest(text)},
		}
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
	hunks, err := c.source.Compare(ctx, pairs, contextLines)
	for i := range hunks {
		*updates[i] = newPatch(updates[i].file, updates[i].since, hunks[i])
	}
	return err
}

// stillShared reports whether the config of the moment lets the caller see
// what the round read under an earlier one.
func (r *round) stillShared() bool {
	now, err := r.Runner.Settings()
	if err != nil || now == r.Settings {
		return err == nil
	}
	diff := r.change.diff
	isRestricted := func(f *file) bool {
		abs := filepath.Join(diff.Top, f.Path)
		return slices.ContainsFunc([]string{readTool, diffTool, ToolName}, func(name string) bool {
			return now.Gate.Restricts(name, authority.Path{Named: abs, Real: abs})
		})
	}
	return now.Gate.OffersBuiltin(r.call.Caller.Identity, diffTool) &&
		slices.Contains(now.Shares, diff.Folder.Name()) && !slices.ContainsFunc(r.change.files, isRestricted)
}
