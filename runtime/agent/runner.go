package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"openprogram.internal/runtime/ledger"
	"openprogram.internal/sessions"
)

const (
	maxTurns  = 64
	stopGrace = 2 * time.Second
)

// pollInterval is how often a turn in another process is looked at.
const pollInterval = 100 * time.Millisecond

var (
	// ErrTooManyTurns is safe to show to a caller.
	ErrTooManyTurns = fmt.Errorf("too many turns running: the limit is %d", maxTurns)
	// ErrCancelled ends a turn that [Runner.CancelIn] stopped.
	ErrCancelled = errors.New("turn cancelled")
	// ErrAnswered is the cause with which to end the context of a request that
	// has been answered. It is the one cause that leaves the request's turns running.
	ErrAnswered = errors.New("request answered")
)

// A Runner owns the turns of this process. It runs each one, decides how it
// ends and records that; whoever asked for a turn only waits for it.
//
// Set the exported fields before first use. It is then safe for concurrent use.
type Runner struct {
	// Settings returns the settings that are in force, or a [*tool.Failure] while
	// there are none. A turn keeps the agent that it started with, but each of
	// its tool calls goes through the gate of the moment.
	Settings func() (*Settings, error)
	Ledger   *ledger.Ledger
	Log      *slog.Logger

	mu   sync.Mutex
	live map[string]*Turn // the newest turn of each session
	jobs []*Job

	contextSizes contextSizes
}

// Start begins a turn, which stops if ctx ends, unless with [ErrAnswered]. It
// returns [sessions.ErrBusy] if this process is running one in that session,
// [sessions.ErrNotFound] if that session is another project's, or
// [ErrTooManyTurns]. It waits for nothing, so a server can call it in the order
// in which requests arrive.
func (r *Runner) Start(ctx context.Context, prompt Prompt) (*Turn, error) {
	t, err := r.begin(ctx, prompt)
	if err != nil {
		return nil, err
	}
	go t.run()
	return t, nil
}

// begin reserves the session within this process. The caller must then run the turn.
func (r *Runner) begin(ctx context.Context, prompt Prompt) (*Turn, error) {
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	t := &Turn{lifetime: newLifetime(ctx), runner: r, settings: settings, prompt: prompt, sessionID: prompt.SessionID}
	t.store, t.promptStored = cmp.Or(prompt.Store, settings.Store), make(chan struct{})
	if t.sessionID == "" {
		t.sessionID = sessions.NewSessionID()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	previous := r.visibleTurn(t.store, t.sessionID)
	if previous != nil {
		if previous.running() {
			return nil, sessions.ErrBusy
		}
		t.previousDone = previous.done // It is only cleaning up.
	}
	if r.countRunning() >= maxTurns {
		return nil, ErrTooManyTurns
	}
	if previous != r.live[t.sessionID] {
		return nil, sessions.ErrNotFound
	}
	if r.live == nil {
		r.live = make(map[string]*Turn)
	}
	r.live[t.sessionID] = t
	return t, nil
}

// Await returns the status of a session's newest turn, in whichever process,
// once that has ended or timeUp is closed. It never affects the turn.
func (r *Runner) Await(ctx context.Context, view *sessions.View, sessionID string, timeUp <-chan struct{}) (Status, error) {
	for lastLook := false; ; {
		r.mu.Lock()
		local := r.visibleTurn(view, sessionID)
		r.mu.Unlock()

		var (
			ended <-chan struct{}
			poll  <-chan time.Time
		)
		status := Status{Answer{SessionID: sessionID}, sessions.Running}
		if local != nil {
			ended = local.done
		} else {
			state, answer, err := view.LastTurn(ctx, sessionID)
			if err != nil || state != sessions.Running {
				return Status{answerOf(sessionID, answer), state}, err
			}
			poll = time.After(pollInterval)
		}
		if lastLook {
			return status, nil
		}
		select {
		case <-ended:
		case <-poll:
		case <-timeUp:
			lastLook = true
		case <-ctx.Done():
			return Status{}, context.Cause(ctx)
		}
	}
}

// CancelIn stops the turn of a session in view, if this process runs it, and
// returns a channel that is closed once it has cleaned up. It returns nil, and
// has touched nothing, if there is none or it is already finished or cancelled.
// A session of a [Job] stands for the whole job.
func (r *Runner) CancelIn(view *sessions.View, sessionID string) (cleanedUp <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.visibleTurn(view, sessionID)
	if t == nil || t.started != nil {
		return r.cancelJob(view, sessionID)
	}
	if t.running() && t.settle(ErrCancelled) {
		return t.done
	}
	return nil
}

// Busy reports whether any turn or job is running or cleaning up.
func (r *Runner) Busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.live)+len(r.jobs) > 0
}

// Stop cancels every turn and job with the given cause, and returns when they have
// cleaned up, or after stopGrace. The reason is audited for each turn that has
// outlasted its request.
func (r *Runner) Stop(cause error, reason string) {
	r.mu.Lock()
	var cleaningUp []chan struct{}
	for _, j := range r.jobs {
		j.settle(shutdownError{cause, reason})
		cleaningUp = append(cleaningUp, j.done)
	}
	for _, t := range r.live {
		t.settle(shutdownError{cause, reason})
		cleaningUp = append(cleaningUp, t.done)
	}
	r.mu.Unlock()
	timeUp := time.After(stopGrace)
	for _, done := range cleaningUp {
		select {
		case <-done:
		case <-timeUp:
			return
		}
	}
}

type shutdownError struct {
	error
	reason string
}

func (e shutdownError) Unwrap() error { return e.error }

// visibleTurn returns the session's newest turn in this process, or nil if there
// is none or the view does not see it. It must be called with mu held.
func (r *Runner) visibleTurn(view *sessions.View, sessionID string) *Turn {
	if t := r.live[sessionID]; t != nil && t.visibleTo(view) {
		return t
	}
	return nil
}

// countRunning must be called with mu held.
func (r *Runner) countRunning() (n int) {
	for _, t := range r.live {
		if t.running() {
			n++
		}
	}
	return n
}

func (r *Runner) release(t *Turn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live[t.sessionID] == t {
		delete(r.live, t.sessionID)
	}
	close(t.done)
}
