package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"openprogram.internal/runtime/agent"
)

const defaultParallel = 4

// A reviewer is one agent's share of a round.
type reviewer struct {
	*round
	// name is that under which its readings are kept.
	agent, name string
	patches     []patch
	briefing    briefing
	started     func()

	// parts are those that have not begun. Each fits, with its briefing, in room bytes.
	parts []part
	room  int
	// tokens is the estimate for their first requests.
	tokens int

	// The round's mu guards the rest.

	// asked is set once it has a turn in this round.
	asked bool
	tally
}

// seats returns, for each reviewer, a channel with a place for each part that may run at once.
// All share one, except that by default a local server has a single seat of its own.
func (r *round) seats() map[*reviewer]chan struct{} {
	byServer := map[string]chan struct{}{"": make(chan struct{}, cmp.Or(r.Parallel, defaultParallel))}
	seats := map[*reviewer]chan struct{}{}
	for _, v := range r.reviewers {
		var server string
		if r.Parallel == 0 {
			server = r.Settings.Agent(v.agent).LocalServer
		}
		if byServer[server] == nil {
			byServer[server] = make(chan struct{}, 1)
		}
		seats[v] = byServer[server]
	}
	return seats
}

// An ending is how a turn went.
type ending struct {
	*turn
	finished bool
	err      error
}

// run takes a reviewer through its parts, each in a new session, so that none crowds out
// another and no round pays for the last. They begin in order, as seats come free.
func (v *reviewer) run(ctx context.Context, job *agent.Job, seats chan struct{}) {
	// After so many parts have failed in a row, the rest is left unreviewed.
	const maxFailures = 2

	endings := make(chan ending)
	for done, running, failures := 0, 0, 0; ; {
		var free chan<- struct{}
		if len(v.parts) > 0 && failures < maxFailures && !job.Stopped() && !v.allowance.RanOut() {
			free = seats
		} else if running == 0 {
			break
		}
		select {
		case free <- struct{}{}:
			v.newTurn(v.parts[0], done+running+1, done+running+len(v.parts)).begin(ctx, job, endings)
			v.parts, running = v.parts[1:], running+1
		case end := <-endings:
			<-seats
			switch running--; {
			case errors.Is(end.err, errOverflow): // The model refused the part, and it can still be halved.
				v.room = min(v.room, end.size()/2)
				v.split(slices.Concat(end.part, slices.Concat(v.parts...)))
				continue
			case end.err != nil:
				job.Fail(end.err) // The fault is not the model's, so it stops every reviewer.
			case end.finished:
				failures = 0
			default:
				failures++
			}
			done++
		}
	}
	if v.allowance.RanOut() {
		v.passOverTheRest("the round reached its limit of tokens; the next goes on, and --max-tokens raises the limit")
	}
}

// begin returns once the turn has a session, so that parts are stored in their order.
func (t *turn) begin(ctx context.Context, job *agent.Job, endings chan<- ending) {
	hasSession := make(chan struct{})
	begun := sync.OnceFunc(func() { close(hasSession) })
	job.Go(func() {
		end := ending{turn: t}
		defer func() {
			begun()
			endings <- end
		}()
		end.finished, end.err = t.ask(ctx, job, begun)
	})
	<-hasSession
}

// split makes the reviewer's parts of patches that it has counted, and notes why a file will not be sent.
func (v *reviewer) split(patches []patch) {
	parts, leftOut := split(patches, v.room-v.briefing.size(patches, v.room))
	v.mu.Lock()
	defer v.mu.Unlock()
	v.parts = parts
	v.count(-1, patches)
	v.count(+1, parts...)
	for _, f := range leftOut {
		v.unfinished[f], v.passedOver[f.Path] = true, tooLargeForModel
	}
}

func (v *reviewer) passOverTheRest(why string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, p := range v.patches {
		if !p.file.isFinished() {
			v.passedOver[p.file.Path] = cmp.Or(v.passedOver[p.file.Path], why)
		}
	}
}
