package review

import (
	"context"
	"slices"
	"sync"
	"time"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A round is one pass of the reviewers over a change. It holds the review's claim
// to its end, and stores each step as it is made.
type round struct {
	Service
	id     string
	call   *tool.Call
	claim  *sessions.ReviewClaim
	change *change
	// earlier are the findings of earlier rounds, whose ids callers may know.
	earlier   []sessions.Finding
	reviewers []*reviewer
	// starting waits until each reviewer has a session, or has given up.
	starting sync.WaitGroup

	mu     sync.Mutex
	review sessions.Review
	// latest is the change as it was last read, which is what the account is of.
	latest *change
	// passedOver says, by path, why a file was in no part, or was left unchecked.
	passedOver map[string]string
	// doubted are the paths in which a reviewer may have found more than it recorded.
	doubted map[string]bool
}

// A reviewer is one agent's share of a round.
type reviewer struct {
	*round
	agent    string
	patches  []patch
	briefing briefing
	started  func()

	// The round's mu guards the rest.

	// asked is set once it has a turn in this round.
	asked bool
	// unfinished are the files of which it has not finished some lines.
	unfinished map[*file]bool
}

func (s Service) newRound(call *tool.Call, claim *sessions.ReviewClaim, c *change, review sessions.Review) *round {
	return &round{
		Service: s, id: review.ID, call: call, claim: claim, change: c, latest: c,
		earlier: slices.Clone(review.Findings), review: review, passedOver: map[string]string{}, doubted: map[string]bool{},
	}
}

func (r *round) add(agentID string, patches []patch, b briefing) {
	r.starting.Add(1)
	r.reviewers = append(r.reviewers, &reviewer{
		round: r, agent: agentID, patches: patches, briefing: b,
		started: sync.OnceFunc(r.starting.Done), unfinished: map[*file]bool{},
	})
}

// save stores the round's beginning, which is also its end if it has no reviewer.
func (r *round) save(ctx context.Context) error {
	if len(r.reviewers) == 0 {
		r.end()
	}
	return r.claim.Save(ctx, &r.review, nil, r.review.Findings...)
}

// start runs the reviewers side by side. The round can outlast ctx as a turn can.
func (r *round) start(ctx context.Context) *agent.Job {
	r.call.Progress(Started{ReviewID: r.id, Round: r.review.Round, Files: r.review.Files})
	lasting := context.WithoutCancel(ctx)
	var tasks []func(*agent.Job)
	for _, v := range r.reviewers {
		tasks = append(tasks, func(job *agent.Job) {
			defer v.started()
			v.run(lasting, job)
			r.call.Progress(Done{Agent: v.agent})
		})
	}
	return r.Runner.StartJob(ctx, r.Store, r.id, tasks, func(complete bool) {
		defer r.claim.Close()
		if !complete || tasks == nil {
			return
		}
		if err := r.finish(lasting); err != nil {
			r.Runner.Log.Error("the end of a review was not stored", "review", r.id, "error", err)
		}
	})
}

// wait returns when the job has ended, or time is up. Even then it waits a little
// for each reviewer to have a session, which the result can then name.
func (r *round) wait(job *agent.Job, timeUp <-chan struct{}) {
	const grace = 5 * time.Second
	if len(r.reviewers) == 0 {
		timeUp = nil // The job has only to let go of the claim.
	}
	select {
	case <-job.Done():
		return
	case <-timeUp:
	}
	started := make(chan struct{})
	go func() {
		r.starting.Wait()
		close(started)
	}()
	select {
	case <-started:
	case <-time.After(grace):
	}
}

// finish accounts for the change as it is now, which may not be as it was sent.
func (r *round) finish(ctx context.Context) error {
	now, err := r.change.reread(ctx)
	if err != nil {
		return err
	}
	return r.update(ctx, nil, func() {
		r.latest = now
		r.end()
	})
}

// end lets the last round stand if this one asked no model.
func (r *round) end() {
	r.review.Ended = true
	if r.review.Round > 1 && !slices.ContainsFunc(r.reviewers, func(v *reviewer) bool { return v.asked }) {
		r.review.Round--
	}
}

// update changes the review under its lock and accounts for its files again. It
// then stores it, with the texts that later rounds need, by their digests.
func (r *round) update(ctx context.Context, texts map[string]string, change func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.review.Account = account(r.latest, r.review, r.passedOver, r.doubted)
	return r.claim.Save(ctx, &r.review, texts)
}

// split leaves room for the briefing, and notes why a file will not be sent.
func (v *reviewer) split(patches []patch, room int) []part {
	parts, leftOut := split(patches, room-v.briefing.size(room))
	v.mu.Lock()
	defer v.mu.Unlock()
	for f, why := range leftOut {
		v.unfinished[f], v.passedOver[f.Path] = true, why
	}
	return parts
}
