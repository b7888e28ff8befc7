package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"openprogram.internal/runtime/gate"
	"openprogram.internal/sessions"
)

const maxTurns = 64

var (
	// ErrTooManyTurns is safe to show to a caller.
	ErrTooManyTurns = fmt.Errorf("too many turns running: the limit is %d", maxTurns)
	// ErrCancelled ends a turn that [Runner.Cancel] stopped.
	ErrCancelled = errors.New("turn cancelled")
)

// A Runner knows the turns that are running in this process. Set its exported
// fields before first use; it is then safe for concurrent use.
type Runner struct {
	Agents []Agent
	Shares []string // names, for the system prompt
	Gate   *gate.Gate
	Store  *sessions.Store
	Log    *slog.Logger

	mu   sync.Mutex
	live map[string]*Turn // the newest turn of each session

	learnt contextSizes
}

// Begin claims the session within this process, or returns [sessions.ErrBusy]
// or [ErrTooManyTurns]. It does no I/O, so a server can call it in the order
// in which requests arrive. The caller must then call [Turn.Run].
func (r *Runner) Begin(ctx context.Context, prompt Prompt) (*Turn, error) {
	t := &Turn{runner: r, prompt: prompt, sessionID: prompt.SessionID, done: make(chan struct{})}
	if t.sessionID == "" {
		t.sessionID = sessions.NewSessionID()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if previous := r.live[t.sessionID]; previous != nil {
		if previous.running() {
			return nil, sessions.ErrBusy
		}
		t.after = previous.done // it is only cleaning up
	}
	if r.running() >= maxTurns {
		return nil, ErrTooManyTurns
	}
	t.ctx, t.stop = context.WithCancelCause(ctx)
	if r.live == nil {
		r.live = make(map[string]*Turn)
	}
	r.live[t.sessionID] = t
	return t, nil
}

// Cancel stops the session's turn if one is running in this process, and
// returns a channel that is closed once it has cleaned up. It returns nil, and
// has touched nothing, if there is none or it is already finished or cancelled.
func (r *Runner) Cancel(sessionID string) (cleanedUp <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.live[sessionID]; t != nil && t.running() && t.settle(ErrCancelled) {
		return t.done
	}
	return nil
}

// running must be called with mu held.
func (r *Runner) running() (n int) {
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

// agent returns one without a model if the config no longer has it.
func (r *Runner) agent(id string) Agent {
	for _, a := range r.Agents {
		if a.ID == id {
			return a
		}
	}
	return Agent{ID: id}
}
