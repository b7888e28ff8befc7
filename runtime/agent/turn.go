package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"openprogram.internal/authority/audit"
	"openprogram.internal/sessions"
)

// A turn that is cancelled at once still keeps its prompt, unless the database
// makes it wait longer than this.
const promptGrace = time.Second

var errFinished = errors.New("turn finished")

// A Turn is one prompt on its way to an answer.
type Turn struct {
	runner    *Runner
	prompt    Prompt
	sessionID string
	stored    *sessions.Turn

	ctx   context.Context
	stop  context.CancelCauseFunc
	after <-chan struct{} // the previous turn's clean-up; may be nil
	done  chan struct{}
}

// SessionID is known before a new session is stored.
func (t *Turn) SessionID() string { return t.sessionID }

// Stored reports, after [Turn.Run], whether the prompt reached its session.
func (t *Turn) Stored() bool { return t.stored != nil }

func (t *Turn) running() bool { return t.ctx.Err() == nil }

// settle is the one atomic step between finished and cancelled. A context
// keeps only its first cause, so exactly one outcome wins.
func (t *Turn) settle(outcome error) (won bool) {
	t.stop(outcome)
	return errors.Is(context.Cause(t.ctx), outcome)
}

// Run returns once the session is free again. A model's failure is an Answer,
// not an error. If the turn was cancelled the error is the cause: that of the
// context given to [Runner.Begin], or [ErrCancelled]. Otherwise it comes from
// the store, such as [sessions.ErrNotFound] or [sessions.ErrBusy].
func (t *Turn) Run() (answer Answer, err error) {
	defer t.runner.release(t)
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in turn: %v\n%s", p, debug.Stack())
		}
		if !t.settle(errFinished) {
			answer, err = Answer{}, context.Cause(t.ctx)
		}
	}()
	if t.after != nil {
		<-t.after
	}
	if t.stored, err = t.storePrompt(); err != nil {
		return Answer{}, err
	}
	defer t.stored.Close()
	t.progress("session %s: turn started", t.sessionID)

	l := &loop{Turn: t, agent: t.runner.agent(t.stored.Session().Agent)}
	last, err := l.run(t.ctx)
	if err != nil || !t.settle(errFinished) {
		return Answer{}, err
	}
	if last, err = t.stored.Append(context.WithoutCancel(t.ctx), last); err != nil {
		return Answer{}, err
	}
	t.auditFinished(last.Failure, l.usage)
	return Answer{SessionID: t.sessionID, Text: last.Text, MessageID: last.ID, Failed: last.Failure != ""}, nil
}

func (t *Turn) storePrompt() (*sessions.Turn, error) {
	who := t.prompt.Caller
	prompt := sessions.Message{
		Kind:    sessions.Prompt,
		Text:    t.runner.Gate.Secrets.Hide(t.prompt.Text),
		Speaker: sessions.Speaker{Kind: who.Speaker().Kind, ID: who.Speaker().ID, Tier: string(who.Tier())},
	}
	ctx, release := lagging(t.ctx, promptGrace)
	defer release()
	if t.prompt.SessionID != "" {
		return t.runner.Store.ContinueTurn(ctx, t.sessionID, prompt)
	}
	return t.runner.Store.StartTurn(ctx, sessions.Session{
		ID:        t.sessionID,
		Title:     sessions.Title(prompt.Text),
		Agent:     cmp.Or(t.prompt.Agent, Main),
		Source:    who.Source(),
		Principal: who.Speaker().Principal,
	}, prompt)
}

// lagging returns a context that ends some time after ctx does.
func lagging(ctx context.Context, lag time.Duration) (_ context.Context, release func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(lag):
			cancel()
		case <-late.Done():
		}
	})
	return late, func() { stop(); cancel() }
}

func (t *Turn) auditFinished(failure string, usage sessions.Usage) {
	t.runner.Gate.Note(t.prompt.Caller, audit.Entry{
		Event:        audit.TurnFinished,
		SessionID:    t.sessionID,
		Reason:       failure,
		InputTokens:  usage.Input,
		CachedTokens: usage.Cached,
		OutputTokens: usage.Output,
	})
}

func (t *Turn) progress(format string, args ...any) {
	if t.prompt.Progress != nil && t.running() {
		t.prompt.Progress(fmt.Sprintf(format, args...))
	}
}
