package agent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

// A Job is work that takes several turns, and that ends as one turn would: it
// may outlast its request, and whatever cancels one of its turns stops it all.
type Job struct {
	lifetime
	runner *Runner
	store  *sessions.View
	// names are its own and those of its sessions. The runner's mu guards them.
	names []string
}

// StartJob runs the tasks side by side, and then finish, which is told whether
// they were left to run to their end. The job stops if ctx ends, unless with
// [ErrAnswered]. [Runner.CancelIn] takes its name in place of a session's id.
func (r *Runner) StartJob(ctx context.Context, store *sessions.View, name string, tasks []func(*Job), finish func(complete bool)) *Job {
	j := &Job{lifetime: newLifetime(ctx), runner: r, store: store, names: []string{name}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs = append(r.jobs, j)
	go func() {
		defer r.releaseJob(j)
		defer context.AfterFunc(ctx, j.followRequest)()
		var running sync.WaitGroup
		for _, task := range tasks {
			running.Go(func() { j.guard(func() { task(j) }) })
		}
		running.Wait()
		j.guard(func() { finish(j.settle(errFinished)) })
	}()
	return j
}

// Go runs more of a task's work beside it. The task must wait for that.
func (j *Job) Go(work func()) { go j.guard(work) }

// Done is closed once the job has ended and cleaned up.
func (j *Job) Done() <-chan struct{} { return j.done }

// Stopped reports whether the job may start no more turns.
func (j *Job) Stopped() bool { return !j.running() }

// Fail stops the job, and logs why.
func (j *Job) Fail(err error) {
	if !j.Stopped() && j.settle(err) {
		j.runner.Log.Error("a job of several turns has failed", "error", err)
	}
}

// Run takes one of the job's turns to its end, as [Runner.Start] and [Turn.Wait]
// do. It calls started once the prompt is stored. The model is asked nothing
// before that returns, and nothing at all if it fails.
func (j *Job) Run(prompt Prompt, started func(sessionID string) error) (Answer, error) {
	if j.Stopped() {
		return Answer{}, context.Cause(j.ctx)
	}
	prompt.Store = j.store
	t, err := j.runner.begin(j.request, prompt)
	if err != nil {
		return Answer{}, err
	}
	j.runner.mu.Lock()
	j.names, t.started = append(j.names, t.sessionID), started
	j.runner.mu.Unlock()
	defer context.AfterFunc(j.ctx, func() { t.settle(context.Cause(j.ctx)) })()
	t.run()
	return t.Wait()
}

// A Fit is how a prompt that starts a session would go with its agent's model.
type Fit struct {
	// Room is how many bytes of attachments it can have, and still send them whole.
	Room int
	// bare is its first request, without any.
	bare model.Request
}

// Fit asks no model, and stores nothing.
func (r *Runner) Fit(ctx context.Context, settings *Settings, prompt Prompt) Fit {
	// This allows for the attachments' titles and the project's description.
	const slackTokens = 250
	l := &loop{Turn: &Turn{settings: settings, prompt: prompt}, agent: settings.Agent(prompt.Agent).WithLimits(ctx)}
	c := &conversation{agent: l.agent, tools: l.tools(ctx), instructions: instructions{system: l.systemPrompt()}}
	c.resize(r.contextSizes.of(l.agent))
	return Fit{
		Room: max(wholeLimits(c.room-noteBudget(c.tokens)).outputs-slackTokens, 0) * bytesPerToken,
		bare: model.Request{System: c.system + paragraph(l.describeProject()), Tools: c.tools},
	}
}

// Tokens estimates the input of the first request, with these attachments.
func (f Fit) Tokens(attachments []Attachment) int {
	var prompt model.Message
	for _, a := range attachments {
		prompt.Calls = append(prompt.Calls, model.Call{Name: a.Title + attachedMark, Result: model.Result{Text: outputOf(a.Content).Text}})
	}
	f.bare.Messages = []model.Message{prompt}
	return f.bare.EstimateUsage(0).Input
}

// cancelJob is [Runner.CancelIn] for a job. It must be called with mu held.
func (r *Runner) cancelJob(view *sessions.View, name string) (cleanedUp <-chan struct{}) {
	for _, j := range r.jobs {
		if slices.Contains(j.names, name) && view.Sees(j.store.Project()) && !j.Stopped() && j.settle(ErrCancelled) {
			return j.done
		}
	}
	return nil
}

func (r *Runner) releaseJob(j *Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs = slices.DeleteFunc(r.jobs, func(other *Job) bool { return other == j })
	close(j.done)
}

func (j *Job) guard(work func()) {
	defer func() {
		if p := recover(); p != nil {
			j.runner.Log.Error("panic in job", "error", fmt.Sprintf("%v\n%s", p, debug.Stack()))
			j.stop(errors.New("panic in job"))
		}
	}()
	work()
}
