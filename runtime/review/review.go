// Package review has agents review a change in a git repository.
//
// A review is a stored record that lasts over any number of rounds. A round reads
// the change, sends each reviewer what it has not yet finished, and stores what the
// reviewers find.
// Start with [Service.Run], which is one round from end to end. Its stages are:
//
//	resolve   the request and the last round → what to compare, and who reviews it
//	read      that subject → the change, less credentials
//	classify  each changed file → skipped, beyond any reviewer, or to be reviewed
//	conceal   the stored review → the same, less what has been hidden since
//	account   the change and what has been finished → the files still unreviewed
//	recall    earlier findings and dismissals → where their code is now
//	gather    the change and what one reviewer has finished → its patches
//	brief     the project's conventions and earlier findings → what it is told besides
//	split     its patches → parts that fit its model
//	ask       one part → a turn, in which the model reports, and says that it has finished
//	record    how that turn ended → the files that the reviewer has finished
//	judge     the stored review → a [Result]: incomplete, findings, empty or clean
//
// Each stage is a function of that name. All reading of the repository is in
// read.go, on the terms in access.go, and only ask meets a model. The other stages
// only compute, and the round stores what they give.
//
// A file is unreviewed until a reviewer has said that it finished the very version
// that is there when the round ends, and the verdict follows from that account. So
// a failure that nobody foresaw makes a review incomplete, not clean.
//
// Package anchor ties findings to their code, and package format lays a [Result]
// out for people and programs.
package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A Service runs reviews under one reading of the owner's config.
type Service struct {
	Store    *sessions.View
	Runner   *agent.Runner
	Settings *agent.Settings
	Shares   *share.Set
	// Source returns what shared_diff would read at a path, for a call.
	Source func(call *tool.Call, path string) (checkout.Source, error)

	// Exclude has the owner's globs, which hold in every review.
	Exclude []string
	// Index, unless empty, is the file in which git has what is staged.
	Index string
}

// Run runs one round, with the authority of a call that the gate has let through.
// It sends its events, [Started] and the others, to the call's Progress.
//
// It returns when the round ends or timeUp is closed. In that case the round goes
// on in the background, and [Service.Wait] collects it. Cancelling ctx stops the
// round, unless the cause is [agent.ErrAnswered].
func (s Service) Run(ctx context.Context, call *tool.Call, req Request, timeUp <-chan struct{}) (Result, error) {
	r, err := s.plan(ctx, call, req)
	if err != nil {
		return Result{}, err
	}
	job := r.start(ctx) // Each reviewer goes through its run, side by side.
	r.wait(job, timeUp)
	result, err := s.load(ctx, call, r.id)
	if err == nil {
		call.Progress(Judged{&result})
	}
	return result, err
}

// plan works out what each reviewer has yet to see. It stores nothing until all
// of that has worked, so a mistake leaves the review as it was.
func (s Service) plan(ctx context.Context, call *tool.Call, req Request) (_ *round, err error) {
	// The claim keeps other rounds out of this review, in every process. Unless
	// planning fails, the round holds it to its end.
	claim, review, err := s.claim(ctx, call, req.ReviewID)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			claim.Close()
		}
	}()

	if review, err = resolve(review, req, s.Settings.Agents); err != nil {
		return nil, err
	}
	change, err := s.read(ctx, call, &review, req.Paths)
	if err != nil {
		return nil, err
	}
	conceal(&review, change.hides())
	review.Account = account(change, review, nil, nil)
	if review.Findings, err = recall(change, review.Findings, req.Dismiss); err != nil {
		return nil, err
	}

	r := s.newRound(call, claim, change, review)
	for _, id := range review.Agents {
		patches := gather(change, review.Seen[id])
		// An edited file is compared with the copy that the review kept of it.
		if err := change.compareWithKept(ctx, claim, patches); err != nil {
			return nil, err
		}
		if len(patches) > 0 {
			r.add(id, patches, brief(change, review, id, patches))
		}
	}
	return r, r.save(ctx)
}

// run takes a reviewer through its parts in order, each in a new session, so that
// none crowds out another and no round pays for the last.
func (v *reviewer) run(ctx context.Context, job *agent.Job) {
	// After so many parts have failed in a row, the rest is left unreviewed.
	const maxFailures = 2

	room := v.room(job) // in bytes
	parts := v.split(v.patches, room)
	for done, failures := 0, 0; len(parts) > 0 && failures < maxFailures && !job.Stopped(); {
		t := v.newTurn(parts[0])
		prompt := t.prompt(done+1, done+len(parts), v.briefing.attachments(t.part, room))
		finished, err := t.ask(ctx, job, prompt) // It also records the outcome.
		switch {
		case errors.Is(err, errOverflow): // The model refused the part, and it can still be halved.
			room = size(prompt.Attachments) / 2
			parts = v.split(slices.Concat(parts...), room)
			continue
		case err != nil:
			job.Fail(err) // The fault is not the model's, so it stops every reviewer.
		case finished:
			failures = 0
		default:
			failures++
		}
		parts, done = parts[1:], done+1
	}
}

// Wait returns a review once no process is running a round of it, or timeUp is
// closed. It starts nothing.
func (s Service) Wait(ctx context.Context, call *tool.Call, id string, timeUp <-chan struct{}) (Result, error) {
	const pollInterval = 100 * time.Millisecond
	review, err := s.Store.Review(ctx, id)
	for running := review.State == sessions.Running; running && err == nil; {
		select {
		case <-time.After(pollInterval):
			running, err = s.Store.ReviewIsRunning(review)
		case <-timeUp:
			running = false
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return Result{}, err
	}
	return s.load(ctx, call, id)
}

// load returns a review as it stands, and as the rules of today let it be seen. It
// may return [sessions.ErrNotFound].
func (s Service) load(ctx context.Context, call *tool.Call, id string) (Result, error) {
	review, err := s.Store.Review(ctx, id)
	if err != nil {
		return Result{}, err
	}
	hides, err := s.hides(call, &review)
	if err != nil {
		return Result{}, err
	}
	conceal(&review, hides)
	return judge(review), nil
}
