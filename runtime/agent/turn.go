package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A turn that is cancelled at once still keeps its prompt, unless the database
// makes it wait longer than this.
const promptGrace = time.Second

var errFinished = errors.New("turn finished")

// A Turn is one prompt on its way to an answer.
type Turn struct {
	lifetime
	runner    *Runner
	settings  *Settings
	prompt    Prompt
	sessionID string
	// started is set for a turn of a job. See [Job.Run].
	started func(sessionID string) error
	// store is the turn's view to its end, whatever the settings become.
	store *sessions.View

	// previousDone, unless nil, is closed when the session's previous turn has
	// cleaned up.
	previousDone <-chan struct{}
	// project is the session's, and is set before promptStored is closed.
	promptStored chan struct{}
	project      string

	// Until done is closed, only the goroutine that runs the turn uses these.
	stored *sessions.Turn
	meter  *ledger.Meter // It is nil until the prompt is stored.
	answer Answer
	err    error
}

// SessionID is known before a new session is stored.
func (t *Turn) SessionID() string { return t.sessionID }

// Stored reports whether the prompt reached its session. Call it only after
// the turn has ended.
func (t *Turn) Stored() bool { return t.stored != nil }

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

// run takes the turn to its end, and records how it ended.
func (t *Turn) run() {
	defer t.runner.release(t)
	defer context.AfterFunc(t.request, t.followRequest)()
	if t.previousDone != nil {
		<-t.previousDone
	}
	last, err := t.work()
	if !t.settle(errFinished) {
		err = context.Cause(t.ctx)
	}
	t.err = err
	if err != nil {
		t.auditStopped()
	}
	shutdown, isShutdown := errors.AsType[shutdownError](err)
	switch {
	case err == nil:
		t.answer = answerOf(t.sessionID, last)
		t.audit(t.withUsage(audit.Entry{Event: audit.TurnFinished, Reason: last.Failure}))
	case errors.Is(err, ErrCancelled):
		t.audit(audit.Entry{Event: audit.RequestCancelled, Reason: "prompt_cancel"})
	case !errors.Is(context.Cause(t.request), ErrAnswered):
		// The request is still there to report the error, or to audit its own cancellation.
	case isShutdown:
		t.audit(audit.Entry{Event: audit.RequestCancelled, Reason: shutdown.reason})
	default:
		t.runner.Log.Error("a turn that nobody was waiting for has failed", "session", t.sessionID, "error", err)
	}
}

// work stores the prompt, runs the loop, and stores and returns its answer.
func (t *Turn) work() (last sessions.Message, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in turn: %v\n%s", p, debug.Stack())
		}
	}()
	if t.stored, err = t.storePrompt(); err != nil {
		return last, err
	}
	defer t.stored.Close()
	t.progress(Started{t.sessionID})
	t.project = cmp.Or(t.stored.Session().Project, t.store.Project()) // A global one may become that at any step.
	close(t.promptStored)
	if t.started != nil {
		if err := t.started(t.sessionID); err != nil {
			return last, err
		}
	}

	l := &loop{Turn: t, agent: t.settings.Agent(t.stored.Session().Agent)}
	l.agent.Effort = cmp.Or(t.prompt.Effort, l.agent.Effort)
	account := t.settings.Account(l.agent)
	account.SessionID, account.PromptID = t.sessionID, t.stored.Prompt().ID
	t.meter = t.runner.Ledger.Open(l.agent.Client, account)
	defer t.meter.Close(t.ctx)
	deadline := time.Now().Add(l.agent.TurnTimeout)
	if last, err = l.produceAnswer(t.ctx); err != nil {
		return last, err
	}
	return t.storeAnswer(last, deadline)
}

func (t *Turn) storePrompt() (*sessions.Turn, error) {
	who := t.prompt.Caller
	prompt := sessions.Message{
		Kind:    sessions.Prompt,
		Text:    t.settings.Secrets.Hide(t.prompt.Text),
		Calls:   storedAttachments(t.prompt.Attachments, t.settings.Secrets),
		Speaker: sessions.Speaker{Kind: who.Speaker().Kind, ID: who.Speaker().ID, Tier: string(who.Tier())},
	}
	ctx, release := withGrace(t.ctx, promptGrace)
	defer release()
	if t.prompt.SessionID != "" {
		return t.store.ContinueTurn(ctx, t.sessionID, prompt)
	}
	return t.store.StartTurn(ctx, sessions.Session{
		ID:        t.sessionID,
		Title:     sessions.Title(cmp.Or(t.prompt.Title, prompt.Text)),
		Agent:     cmp.Or(t.prompt.Agent, Main),
		Source:    who.Source(),
		Principal: who.Speaker().Principal,
	}, prompt)
}

// withGrace returns a context that ends a grace period after ctx does.
func withGrace(ctx context.Context, grace time.Duration) (_ context.Context, release func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-late.Done():
		}
	})
	return late, func() { stop(); cancel() }
}

// storeAnswer settles the turn only once it has the database to itself, so the
// turn can be cancelled for as long as it has to wait.
func (t *Turn) storeAnswer(answer sessions.Message, deadline time.Time) (sessions.Message, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.ctx))
	defer cancel()
	detach := context.AfterFunc(t.ctx, cancel)
	defer detach()
	return t.meter.CloseWith(ctx, t.stored, answer, deadline, func() error {
		detach() // Settling ends t.ctx, which must not stop the commit.
		if !t.settle(errFinished) {
			return context.Cause(t.ctx)
		}
		return nil
	})
}

func (t *Turn) progress(e tool.Event) {
	if t.prompt.Progress != nil && t.running() {
		t.prompt.Progress(e)
	}
}

// visibleTo reports whether a view sees the turn's session. Until the prompt is
// stored, the session counts as one of the turn's own project.
func (t *Turn) visibleTo(view *sessions.View) bool {
	select {
	case <-t.promptStored:
		return view.Sees(t.project)
	default:
		return view.Sees(t.store.Project())
	}
}

func (t *Turn) audit(e audit.Entry) {
	if t.Stored() { // Otherwise the id could be any text at all.
		e.SessionID = t.sessionID
	}
	t.settings.Gate.Note(t.prompt.Caller, e)
}

// auditStopped accounts for the tokens of a turn that stored no answer. The line
// names no request, since a request's last line is the one that says how it ended.
func (t *Turn) auditStopped() {
	if t.meter == nil || t.meter.Usage() == (sessions.Usage{}) {
		return
	}
	caller := t.prompt.Caller
	caller.RequestID = ""
	t.settings.Gate.Note(caller, t.withUsage(audit.Entry{Event: audit.TurnStopped, SessionID: t.sessionID}))
}

func (t *Turn) withUsage(e audit.Entry) audit.Entry {
	usage := t.meter.Usage()
	e.InputTokens, e.CachedTokens, e.OutputTokens = usage.Input, usage.Cached, usage.Output
	return e
}

// A lifetime decides how a turn or a job ends. Either may outlast its request.
type lifetime struct {
	// request is the context of whatever asked for the work, and ctx its own.
	request context.Context
	ctx     context.Context
	stop    context.CancelCauseFunc
	// done is closed once the work has ended and cleaned up.
	done chan struct{}
}

func newLifetime(request context.Context) lifetime {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(request))
	return lifetime{request: request, ctx: ctx, stop: stop, done: make(chan struct{})}
}

// running looks at the request first, so that the work counts as cancelled from
// the very moment that its request is.
func (l *lifetime) running() bool {
	l.followRequest()
	return l.ctx.Err() == nil
}

// followRequest stops the work if its request has ended unanswered.
func (l *lifetime) followRequest() {
	if cause := context.Cause(l.request); cause != nil && !errors.Is(cause, ErrAnswered) {
		l.stop(cause)
	}
}

// settle decides between finished and cancelled in one atomic step. A context
// keeps only its first cause, so exactly one outcome wins.
func (l *lifetime) settle(outcome error) (won bool) {
	l.followRequest()
	l.stop(outcome)
	return errors.Is(context.Cause(l.ctx), outcome)
}
