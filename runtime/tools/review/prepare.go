package review

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/worktree"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// prepare claims the review, reads the change and plans the round. It stores
// nothing until all of that has worked, so a mistake leaves the review as it was.
func (r *round) prepare(ctx context.Context, args Arguments) error {
	if !r.call.MayCall("shared_diff") {
		return tool.Fail(tool.InvalidValue, "review needs shared_diff, which this caller cannot call on this path; have the owner run `mcp-serve expose shared_diff`, or check the rules", nil)
	}
	if err := r.open(ctx, args); err != nil {
		return err
	}
	if err := r.applySettings(args); err != nil {
		return err
	}
	if err := r.readChange(ctx, args.Path); err != nil {
		return err
	}
	if err := r.followFindings(ctx); err != nil {
		return err
	}
	if err := r.dismiss(args.Dismiss); err != nil {
		return err
	}
	if err := r.plan(ctx); err != nil {
		return err
	}
	if r.claim != nil {
		return r.claim.Save(ctx, &r.review, nil, r.review.Findings...)
	}
	var err error
	r.claim, err = r.Store.NewReview(ctx, &r.review)
	return err
}

// open claims the review that the arguments name, if any.
func (r *round) open(ctx context.Context, args Arguments) (err error) {
	if args.ReviewID == "" {
		r.review = sessions.Review{Agents: []string{agent.Main}, Seen: map[string]map[string]sessions.Version{}}
		return nil
	}
	r.claim, r.review, err = r.Store.ClaimReview(ctx, args.ReviewID)
	return err
}

// applySettings lets each argument that is given replace the last round's.
func (r *round) applySettings(args Arguments) error {
	review, subject := &r.review, &r.review.Subject
	review.Focus, review.Effort = cmp.Or(args.Focus, review.Focus), cmp.Or(args.Effort, review.Effort)
	if args.Base != "" && args.Base != subject.Base {
		subject.Base, subject.Head, subject.Pinned = args.Base, "", ""
	}
	subject.Head = cmp.Or(args.Head, subject.Head)
	if args.Staged != nil {
		subject.Staged = *args.Staged
	}
	if args.Agents != nil {
		review.Agents = nil
	}
	for _, id := range args.Agents {
		if !slices.Contains(review.Agents, id) {
			review.Agents = append(review.Agents, id)
		}
	}
	for _, id := range review.Agents {
		// Main needs no config, since its turn says how to give it one.
		if id != agent.Main && !slices.ContainsFunc(r.Settings.Agents, func(a agent.Agent) bool { return a.ID == id }) {
			return tool.Fail(tool.NotFound, "there is no such agent; give agents from those that agents_list names", nil)
		}
	}
	return nil
}

func (r *round) readChange(ctx context.Context, path string) error {
	review, subject := &r.review, &r.review.Subject
	source, err := r.source(r.call, cmp.Or(path, r.lastPath()))
	if err != nil {
		return err
	}
	diff, err := source.Diff(ctx, checkout.Request{
		Base: cmp.Or(subject.Pinned, subject.Base), Head: subject.Head, Staged: subject.Staged, Context: contextLines,
	})
	if err != nil {
		return err
	}
	tree, _ := worktree.At(diff.Top) // Git has just read it.
	if review.Repository != "" && review.Repository != tree.Main {
		return tool.Fail(tool.InvalidValue, "that review is of another repository; leave review_id out to start one here", nil)
	}
	review.Repository, review.WorkTree, subject.Path = tree.Main, diff.Top, diff.Path
	review.Files, review.Hidden, review.Focus = len(diff.Files), diff.Hidden, clean(source, review.Focus)
	if movesWithHead(subject.Base) && subject.Pinned == "" {
		subject.Pinned = string(diff.From)
	}
	r.change = newChange(source, diff)
	if r.call.MayCall("shared_read") {
		r.conventions = r.change.conventions()
	}
	return nil
}

// movesWithHead reports whether a base names another commit after each new one.
// The change would then leave the review by being committed.
func movesWithHead(base string) bool {
	return base == "" || strings.HasPrefix(base, "HEAD") && !strings.Contains(base, "..")
}

// lastPath is what the last round read or, for a host that works in another of
// the repository's work trees, the same place there.
func (r *round) lastPath() string {
	if r.review.WorkTree == "" {
		return ""
	}
	path := filepath.Join(r.review.WorkTree, r.review.Subject.Path)
	if project := r.Settings.Project; project != nil && len(r.Shared.Shares.Places(path)) == 0 {
		return filepath.Join(project.Dir(), r.review.Subject.Path)
	}
	return path
}

// source reads as shared_diff would, and under the rules for review as well.
func (r *round) source(call *tool.Call, path string) (checkout.Source, error) {
	source, err := r.Shared.DiffSource(call, path)
	restricted := source.Restricted
	source.Restricted = func(p authority.Path) bool { return restricted(p) || call.Restricted(reviewName, p) }
	return source, err
}

// followFindings moves the findings and the owner's dismissals to where their
// code is now.
func (r *round) followFindings(ctx context.Context) error {
	dismissals, err := r.Store.Dismissals(ctx, r.review.Repository)
	if err != nil {
		return err
	}
	var paths []string
	for _, f := range r.review.Findings {
		paths = append(paths, f.Path)
	}
	for _, id := range r.review.Agents {
		for path := range r.review.Seen[id] {
			paths = append(paths, path)
		}
	}
	if err := r.change.include(ctx, paths); err != nil {
		return err
	}
	r.dismissals = dismissals
	for i := range r.review.Findings {
		f := &r.review.Findings[i]
		file := r.change.lookUp(f.Path)
		if file == nil {
			continue
		}
		f.Place, f.Stale = file.follow(f.Place)
		if f.ByOwner {
			f.Status, f.Reason, f.ByOwner = sessions.Open, "", false
		}
		r.applyOwnersDismissals(f, file)
	}
	return nil
}

// dismissedIn returns the owner's dismissals of code that a file still has.
func (r *round) dismissedIn(file *file) (standing []sessions.Dismissal) {
	for _, d := range r.dismissals {
		if d.Path != file.Path && d.Path != file.OldPath {
			continue
		}
		var stale bool
		if d.Place, stale = file.follow(d.Place); !stale {
			standing = append(standing, d)
		}
	}
	return standing
}

func (r *round) applyOwnersDismissals(f *sessions.Finding, file *file) {
	for _, d := range r.dismissedIn(file) {
		if f.Status == sessions.Open && !f.Stale && overlap(d.Place, ownLines(f.Place)) {
			f.Status, f.Reason, f.ByOwner = sessions.Dismissed, d.Reason, true
		}
	}
}

// dismiss applies the caller's dismissals.
func (r *round) dismiss(dismissals []dismissal) error {
	for _, d := range dismissals {
		f := r.finding(d.ID)
		if f == nil {
			return tool.Fail(tool.NotFound, "dismiss takes the ids of findings in the review that review_id names, and one is not; nothing was changed", nil)
		}
		if f.Status == sessions.Open {
			f.Status, f.Reason = sessions.Dismissed, clean(r.change.source, d.Reason)
		}
	}
	return nil
}

// plan works out what each reviewer has yet to see. If that is nothing, the
// last round stands.
func (r *round) plan(ctx context.Context) error {
	review := &r.review
	r.earlier = slices.Clone(review.Findings)
	review.Unreviewed = r.change.unreviewed(review.Seen)
	for _, id := range review.Agents {
		patches, err := r.change.since(ctx, review.Seen[id], r.claim)
		if err != nil {
			return err
		}
		if len(patches) > 0 {
			r.reviewers = append(r.reviewers, &reviewer{round: r, agent: id, patches: patches, resumes: len(review.Seen[id]) > 0})
		}
	}
	if review.Ended = len(r.reviewers) == 0; !review.Ended || review.Round == 0 {
		review.Round++
	}
	return nil
}
