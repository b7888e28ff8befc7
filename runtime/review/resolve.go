package review

import (
	"cmp"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A Request asks for a round. The zero Request has the main agent review all
// that is uncommitted in the project. Its JSON is the arguments of the tool review.
type Request struct {
	// Path, Base, Head and Staged say which change, as they do for shared_diff.
	Path   string `json:"path,omitempty"`
	Base   string `json:"base,omitempty"`
	Head   string `json:"head,omitempty"`
	Staged *bool  `json:"staged,omitempty"`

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

	subject := &review.Subject
	if req.Base != "" && req.Base != subject.Base {
		subject.Base, subject.Head, subject.Pinned = req.Base, "", ""
	}
	subject.Head = cmp.Or(req.Head, subject.Head)
	if req.Staged != nil {
		subject.Staged = *req.Staged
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

// pin ties a base that moves with each new commit to the commit that it named
// first. The change would otherwise leave its review by being committed.
func pin(subject sessions.Subject, from git.ID) sessions.Subject {
	base := subject.Base
	if subject.Pinned == "" && (base == "" || strings.HasPrefix(base, "HEAD") && !strings.Contains(base, "..")) {
		subject.Pinned = string(from)
	}
	return subject
}

// distinct keeps the first of each name.
func distinct(names []string) (kept []string) {
	for _, name := range names {
		if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
