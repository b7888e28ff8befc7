// Package review has agents review a change in a shared git repository.
//
// A review is ordinary turns and a table of findings. Each round reads the
// change as shared_diff would, and sends each reviewer what it has not yet
// finished, in parts that fit its model. Reviewers answer through two tools of
// their own, which check every quote against the code.
package review

import (
	"context"
	"errors"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/internal/worktree"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/panel"
	"openprogram.internal/runtime/tools/shared"
	"openprogram.internal/sessions"
)

const (
	reviewName = "review"
	getName    = "review_get"
)

const (
	// pollInterval is how often a round that this call did not start is looked at.
	pollInterval = 100 * time.Millisecond
	// startGrace is how long a call whose time is up still waits for each reviewer
	// to have a session, which its result can then name.
	startGrace = 5 * time.Second
)

// Names lists the tools that [New] returns.
func Names() []string { return []string{reviewName, getName} }

// WorkTree returns the top of the git work tree that holds dir, a real path, or "".
func WorkTree(dir string) string {
	for tree := range worktree.Above(dir) {
		return tree.Dir
	}
	return ""
}

// Options are what the tools work with.
type Options struct {
	// Shared are the terms on which shared_diff reads.
	Shared shared.Options
	Store  *sessions.View
	Runner *agent.Runner
	// Settings are those that the tools are registered under.
	Settings *agent.Settings
	Replies  panel.Replies
}

// New returns review and review_get.
func New(o Options) []*tool.Tool {
	return []*tool.Tool{{
		Name: reviewName,
		Description: "Have agents review git changes; by default, all that is uncommitted. They read the diff and the code themselves. " +
			"Returns findings whose quotes were checked, worst first, and any files left unreviewed. After fixing, call it again with review_id: only what changed is sent.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"A directory or file. Default: the project."},` +
			`"base":{"type":"string","description":"Start where head left this commit, as in main, HEAD~1 or A..B."},` +
			`"head":{"type":"string","description":"End at this commit. Default: the working tree."},` +
			`"staged":{"type":"boolean"},` +
			`"focus":{"type":"string","maxLength":4000,"description":"What the change is meant to do, and what to look at."},` +
			`"agents":{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":16,"description":"Ids from agents_list. Default: main."},` +
			`"effort":{"type":"string","enum":["low","medium","high"]},` +
			`"wait_seconds":{"type":"number","minimum":0,"description":"Return by then; review_get collects the rest."},` +
			`"review_id":{"type":"string","minLength":1,"description":"Run a further round of this review. Its other arguments are remembered."},` +
			`"dismiss":{"type":"array","description":"Findings of that review that are wrong or intended.","items":{"type":"object","properties":{` +
			`"id":{"type":"string"},"reason":{"type":"string","pattern":"\\S","maxLength":1000}},"required":["id","reason"],"additionalProperties":false}}` +
			`},"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true,
		Locate:      o.Shared.Shares.Locate,
		DefaultPath: ".",
		Run:         tool.Typed(o.review),
	}, {
		Name:        getName,
		Description: "Wait for a review's round to end, and return its findings. While state is running, call it again. It starts nothing.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"review_id":{"type":"string","minLength":1},` +
			`"seconds":{"type":"number","minimum":0,"description":"The longest to wait; by default as long as this host allows."},` +
			`"offset":{"type":"integer","minimum":0}` +
			`},"required":["review_id"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true, // A reviewer could otherwise wait for itself.
		Run:         tool.Typed(o.get),
	}}
}

// Arguments are those of the tool review.
type Arguments struct {
	Path        string      `json:"path,omitempty"`
	Base        string      `json:"base,omitempty"`
	Head        string      `json:"head,omitempty"`
	Staged      *bool       `json:"staged,omitempty"`
	Focus       string      `json:"focus,omitempty"`
	Agents      []string    `json:"agents,omitempty"`
	Effort      string      `json:"effort,omitempty"`
	WaitSeconds *float64    `json:"wait_seconds,omitempty"`
	ReviewID    string      `json:"review_id,omitempty"`
	Dismiss     []dismissal `json:"dismiss,omitempty"`
}

type dismissal struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

func (o Options) review(ctx context.Context, call *tool.Call, args Arguments) (tool.Result, error) {
	timeUp, release := o.Replies.TimeUp(args.WaitSeconds)
	defer release()
	r := &round{Options: o, call: call}
	if err := r.prepare(ctx, args); err != nil {
		if r.claim != nil {
			r.claim.Close()
		}
		return nil, failure(err)
	}
	id := r.review.ID
	job := r.start(ctx) // If ctx ends, so does the job.
	select {
	case <-job.Done():
	case <-timeUp:
		select {
		case <-r.underWay(job):
		case <-time.After(startGrace):
		}
	}
	return o.page(ctx, id, 0)
}

type getArgs struct {
	ReviewID string   `json:"review_id"`
	Seconds  *float64 `json:"seconds"`
	Offset   int      `json:"offset"`
}

func (o Options) get(ctx context.Context, _ *tool.Call, args getArgs) (tool.Result, error) {
	timeUp, release := o.Replies.TimeUp(args.Seconds)
	defer release()
	review, err := o.Store.Review(ctx, args.ReviewID)
	for running := review.State == sessions.Running; running && err == nil; {
		select {
		case <-time.After(pollInterval):
			running, err = o.Store.ReviewIsRunning(review)
		case <-timeUp:
			running = false
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return nil, failure(err)
	}
	return o.page(ctx, review.ID, args.Offset)
}

func failure(err error) error {
	switch {
	case errors.Is(err, sessions.ErrNotFound):
		return tool.Fail(tool.NotFound, "no review has that id; call review without review_id to start one", nil)
	case errors.Is(err, sessions.ErrBusy):
		return tool.Fail(tool.Unavailable, "a round of that review is still running, so none was started; wait for it with review_get", nil)
	}
	return stored.Fail(err)
}
