package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A Request asks for a round. The zero Request has the main agent review all that
// is uncommitted in the project or, if nothing is, its branch. Its JSON is the
// arguments of the tool review.
type Request struct {
	// These say which change, as they do in a [checkout.Subject].
	Base   string `json:"base,omitempty"`
	Head   string `json:"head,omitempty"`
	Commit string `json:"commit,omitempty"`
	Branch *bool  `json:"branch,omitempty"`
	Staged *bool  `json:"staged,omitempty"`
	// Paths narrow it, and are as the reading tools take them. Exclude has globs.
	Paths   sessions.Paths `json:"path,omitempty"`
	Exclude []string       `json:"exclude,omitempty"`

	// Focus is the author's word to the reviewers.
	Focus  string   `json:"focus,omitempty"`
	Agents []string `json:"agents,omitempty"`
	Effort string   `json:"effort,omitempty"`

	// ReviewID, unless empty, names the review of which this is a further round.
	// What the request leaves out then stays as it was.
	ReviewID string      `json:"review_id,omitempty"`
	Dismiss  []Dismissal `json:"dismiss,omitempty"`
}

// A Dismissal is a caller's word that a finding is wrong or intended. Unlike the
// owner's, it holds only in its own review.
type Dismissal struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// resolve returns the review at the start of its next round. Whatever the request
// gives replaces the last round's.
func resolve(review sessions.Review, req Request, configured []agent.Agent) (sessions.Review, error) {
	review.Round, review.Ended = review.Round+1, false
	review.Focus, review.Effort = cmp.Or(req.Focus, review.Focus), cmp.Or(req.Effort, review.Effort)
	review.Subject = req.update(review.Subject)
	if slices.ContainsFunc(req.Exclude, func(glob string) bool { return CheckExclusion(glob) != nil }) {
		return review, tool.Fail(tool.InvalidValue, badExclusion, nil)
	}

	if req.Agents != nil {
		review.Agents = distinct(req.Agents)
	} else if review.Agents == nil {
		review.Agents = []string{agent.Main}
	}
	for _, id := range review.Agents {
		// Main needs no config, since its turn says how to give it one.
		if id != agent.Main && !slices.ContainsFunc(configured, func(a agent.Agent) bool { return a.ID == id }) {
			return review, tool.Fail(tool.NotFound, "there is no such agent; give agents from those that agents_list names", nil)
		}
	}
	return review, nil
}

// update drops what the last round said of the change only if the request says
// otherwise. Where the request contradicts itself, the checkout will refuse it.
func (req Request) update(s sessions.Subject) sessions.Subject {
	branch := req.Branch != nil && *req.Branch
	newStart := req.Base != "" && req.Base != s.Base || branch && !s.Branch
	leavesCommit := s.Commit != "" && (req.Head != "" || req.Staged != nil && *req.Staged)
	if newStart || leavesCommit || req.Commit != "" {
		s = sessions.Subject{Paths: s.Paths, Exclude: s.Exclude, Staged: s.Staged && req.Commit == ""}
	}
	s.Base, s.Head, s.Commit = cmp.Or(req.Base, s.Base), cmp.Or(req.Head, s.Head), cmp.Or(req.Commit, s.Commit)
	if req.Branch != nil {
		s.Branch, s.Staged = branch, s.Staged && !branch
	}
	if req.Staged != nil {
		s.Staged = *req.Staged
	}
	if req.Exclude != nil {
		s.Exclude = req.Exclude
	}
	return s
}

// isUncommitted reports whether a subject takes in no commit but those that were
// made since its first round.
func isUncommitted(s sessions.Subject) bool { return s.Base == "" && s.Commit == "" && !s.Branch }

// inGit returns a subject in a checkout's terms.
func inGit(s sessions.Subject) checkout.Subject {
	return checkout.Subject{
		Base: s.Base, Head: s.Head, Commit: s.Commit, Branch: s.Branch, Staged: s.Staged,
		Pin: checkout.Pin{From: git.ID(s.Pinned), Head: git.ID(cmp.Or(s.PinnedAt, s.Pinned))},
	}
}

// pin ties a base that moves with each new commit to the commit that it named
// first. The change would otherwise leave its review by being committed.
func pin(s sessions.Subject, span checkout.Span) sessions.Subject {
	if s.Pinned == "" && (isUncommitted(s) || strings.HasPrefix(s.Base, "HEAD") && !strings.Contains(s.Base, "..")) {
		s.Pinned, s.PinnedAt = string(span.From), string(span.Head)
	}
	return s
}

// describe says in one line what was compared.
func describe(s sessions.Subject, d checkout.Diff) string {
	on, end := " on "+cmp.Or(d.Branch, "a detached HEAD"), "the working tree"
	if d.Staged {
		end = "the index"
	} else if d.To != "" {
		on, end = "", d.To.Short()
	}
	var what string
	switch base, _, _ := strings.Cut(s.Base, ".."); {
	case s.Commit != "":
		what = "commit " + s.Commit
	case s.Branch && d.Left == "":
		what = "all the work" + on + ", none of it pushed"
	case d.Left != "" || s.Base != "":
		what = "the changes" + on + " since " + cmp.Or(d.Left, base, "HEAD")
	case d.From != d.Head:
		what = "the changes" + on + " since the first round"
	case d.Staged:
		what = "the staged changes" + on
	default:
		what = "the uncommitted changes" + on
	}
	if !slices.Contains(s.Paths, "") {
		what += ", in " + Some(s.Paths)
	}
	return oneLine(fmt.Sprintf("%s: from %s to %s", what, cmp.Or(d.From.Short(), "nothing"), end))
}

// Some names the first few paths, and counts the rest.
func Some(paths []string) string {
	const few, longest = 3, 200
	var names []string
	for _, path := range paths[:min(len(paths), few)] {
		names = append(names, share.Quote(tool.Clip(path, longest)))
	}
	if len(paths) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-few)
	}
	return strings.Join(names, ", ")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// distinct keeps the first of each name.
func distinct(names []string) (kept []string) {
	for _, name := range names {
		if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
