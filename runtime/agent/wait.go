package agent

import (
	"context"
	"time"

	"openprogram.internal/sessions"
)

// pollInterval is how often a turn in another process is looked at.
const pollInterval = 100 * time.Millisecond

// A Status is where a turn stands. Only a finished turn has more of an Answer
// than its SessionID.
type Status struct {
	Answer
	State sessions.State
}

// Wait returns once the session is free again. A model's failure is an Answer,
// not an error. If the turn was cancelled the error is the cause: that of the
// context given to [Runner.Start] or [Runner.Stop], or [ErrCancelled]. Otherwise
// it comes from the store, such as [sessions.ErrNotFound] or [sessions.ErrBusy].
func (t *Turn) Wait() (Answer, error) {
	<-t.done
	return t.answer, t.err
}

// WaitUntil is like [Turn.Wait], but once timeUp is closed it may return a turn
// that is still running. That turn's prompt is stored, so any process can find it.
func (t *Turn) WaitUntil(timeUp <-chan struct{}) (Status, error) {
	select {
	case <-t.done:
	case <-timeUp:
		select {
		case <-t.done:
		case <-t.promptStored:
		}
	}
	if t.running() {
		return Status{Answer{SessionID: t.sessionID}, sessions.Running}, nil
	}
	answer, err := t.Wait()
	return Status{answer, sessions.Finished}, err
}

// RunUntil runs a turn from [Runner.Begin], and waits as [Turn.WaitUntil] does.
func (t *Turn) RunUntil(timeUp <-chan struct{}) (Status, error) {
	go t.run()
	return t.WaitUntil(timeUp)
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

func answerOf(sessionID string, m sessions.Message) Answer {
	return Answer{SessionID: sessionID, Text: m.Text, MessageID: m.ID, Failed: m.Failure != ""}
}
