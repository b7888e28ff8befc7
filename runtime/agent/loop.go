package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// maxCutOffSteps is how many steps in a row may lose a call to the output limit.
const maxCutOffSteps = 3

// A loop is the work of a turn, between its stored prompt and its answer.
type loop struct {
	*Turn
	agent Agent

	conversation *conversation
	step         int
	said         []string       // the text of each finished step that had any
	storedUsage  sessions.Usage // the sum over the finished steps
	cutOffSteps  int            // the last steps that each lost a call to the output limit
	lastInput    int            // the tokens that the provider counted in the last request
	hasFloor     bool           // of the prompt's allowance
}

// produceAnswer returns the turn's answer, failed or not, without storing it.
func (l *loop) produceAnswer(ctx context.Context) (sessions.Message, error) {
	if l.agent.Client == nil {
		return l.failureMessage(model.Reply{}, modelNotConfigured), nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, l.agent.TurnTimeout, turnTimeout)
	defer cancel()
	defer l.yieldFloor()

	reply, err := l.converse(ctx)
	if err == nil {
		return l.answerMessage(reply), nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	f, ok := failureOf(err)
	if !ok {
		return sessions.Message{}, err
	}
	l.runner.Log.Warn("turn failed", "session", l.sessionID, "model", l.agent.Model, "code", f.code(), "error", err)
	return l.failureMessage(reply, f), nil
}

// converse takes steps until the model answers. With an error, the reply
// holds whatever the model had said of its answer.
func (l *loop) converse(ctx context.Context) (reply model.Reply, err error) {
	l.agent = l.agent.WithLimits(ctx)
	if l.conversation, err = l.loadConversation(ctx); err != nil {
		return reply, err
	}
	if l.prompt.Ending != nil {
		return l.converseToEnding(ctx)
	}
	for l.step = 1; ; l.step++ {
		if l.step > 1 {
			l.progress(Waiting{l.step})
		}
		if l.step > l.agent.MaxSteps {
			l.conversation.outOfSteps = true
			if err := l.conversation.addNotice(ctx, outOfStepsNotice); err != nil {
				return model.Reply{}, err
			}
		}
		reply, err = l.retryIfEmpty(ctx)
		switch {
		case l.conversation.outOfSteps && isRejection(err):
			return reply, fmt.Errorf("%w; the closing request: %w", stepLimit, err)
		case err != nil:
			return reply, err
		case l.conversation.outOfSteps:
			return reply, stepLimit
		case len(reply.Calls) == 0 && reply.Truncated:
			return reply, outputLimit
		case isEmpty(reply) && len(l.said) == 0:
			return reply, noAnswer
		case len(reply.Calls) == 0:
			return reply, nil
		}
		if _, err := l.takeStep(ctx, reply); errors.Is(err, callsCutOff) {
			return model.Reply{}, err // Its text is already among what the steps said.
		} else if err != nil {
			return reply, err
		}
	}
}

// takeStep runs a reply's calls, and stores it with their results.
func (l *loop) takeStep(ctx context.Context, reply model.Reply) (_ []sessions.Call, err error) {
	l.meter.Save(ctx) // The tools may take long.
	step := l.message(sessions.Step, reply)
	if step.Calls, err = l.runCalls(ctx, reply); err != nil {
		return nil, err
	}
	if step, err = l.stored.Append(ctx, step); err != nil {
		return nil, err
	}
	l.conversation.add(step)
	l.storedUsage = l.meter.Usage()
	if text := strings.TrimSpace(step.Text); text != "" {
		l.said = append(l.said, text)
	}
	if !isCutOff(reply, len(reply.Calls)-1) {
		l.cutOffSteps = 0
	} else if l.cutOffSteps++; l.cutOffSteps == maxCutOffSteps {
		return nil, callsCutOff
	}
	return step.Calls, nil
}

// retryIfEmpty gets the model's next reply, and asks once more if it is empty.
// The second request says so, since the same request would get the same reply.
func (l *loop) retryIfEmpty(ctx context.Context) (model.Reply, error) {
	c := l.conversation
	reply, err := l.ask(ctx)
	if err != nil || reply.Truncated || c.outOfSteps || !isEmpty(reply) {
		return reply, err
	}
	if err := c.addNotice(ctx, emptyReplyNotice); err != nil {
		return reply, err
	}
	return l.ask(ctx)
}

func isEmpty(reply model.Reply) bool {
	return len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == ""
}

// ask gets the model's next reply, making the request smaller or plainer for
// as long as that might help.
func (l *loop) ask(ctx context.Context) (model.Reply, error) {
	if l.step > 1 && l.prompt.Check != nil {
		if err := l.prompt.Check(); err != nil {
			return model.Reply{}, err
		}
	}
	c := l.conversation
	learntSize := false
	for {
		req, err := c.request(ctx)
		if err != nil {
			return model.Reply{}, err
		}
		reply, err := l.complete(ctx, req)
		if err == nil {
			if learntSize {
				l.runner.contextSizes.remember(l.agent, c.learn())
			}
			return reply, nil
		}
		refusal, ok := errors.AsType[*model.Error](err)
		switch {
		case ok && refusal.Fault == model.ContextOverflow && c.shrink(refusal.Limit, refusal.Requested):
			// Without counts, it may have been an image's bytes that were too many.
			learntSize = refusal.Limit > 0 || !req.HasImages()
			l.runner.Log.Info("context overflow; retrying with less history", "model", l.agent.Model, "tokens", c.tokens)
		case isRejection(err) && c.dropExtras():
			l.runner.Log.Info("request rejected; retrying without images and old reasoning", "model", l.agent.Model, "error", err)
		case ok && c.suspectsHistory(refusal):
			c.dropOlderTurns()
			l.runner.Log.Info("request refused for no known reason; retrying with fewer turns", "model", l.agent.Model, "error", err)
		default:
			return reply, err
		}
	}
}

const (
	parallelCalls = 8
	// A step's results are held in memory until it is stored.
	maxCallsPerStep = 64
)

// ModelTools returns those of a caller's tools that a turn offers its model.
func ModelTools(offered []*tool.Tool) (tools []model.Tool) {
	for _, t := range offered {
		if !t.StartsTurns {
			tools = append(tools, model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema.Checked()})
		}
	}
	return tools
}

// tools returns what the turn offers its model.
func (l *loop) tools(ctx context.Context) []model.Tool {
	offered := slices.DeleteFunc(l.settings.Gate.Offered(ctx, l.prompt.Caller.Identity), func(t *tool.Tool) bool {
		return !l.mayUse(t) || l.isOwnTool(t.Name)
	})
	return ModelTools(append(offered, l.prompt.Tools...))
}

// mayUse goes by the settings that the turn began with.
func (l *loop) mayUse(t *tool.Tool) bool {
	return (!l.settings.ReadOnly || t.OnlyReads()) && (l.prompt.Only == nil || l.prompt.Only(t))
}

func (l *loop) isOwnTool(name string) bool {
	return slices.ContainsFunc(l.prompt.Tools, func(t *tool.Tool) bool { return t.Name == name })
}

// runCalls runs a step's calls and returns them in order, each with its result.
// They run concurrently, except that those of the prompt's own tools keep their
// order, and an ending waits for all the others. It fails only if ctx ends.
func (l *loop) runCalls(ctx context.Context, reply model.Reply) ([]sessions.Call, error) {
	done := make([]sessions.Call, len(reply.Calls))
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	var endings []int
	for i, call := range reply.Calls {
		done[i] = l.withoutSecrets(call)
		switch {
		case isCutOff(reply, i):
			done[i].Failed, done[i].Output.Text = true, "[failed] TOO_LARGE: your output limit cut this call off, so it did not run; send less, in shorter arguments or over several steps"
		case call.Malformed:
			done[i].Failed, done[i].Output.Text = true, "[failed] INVALID_VALUE: the arguments were not a complete JSON object; call the tool again"
		case i >= maxCallsPerStep:
			done[i].Failed, done[i].Output.Text = true, "[failed] TOO_LARGE: one step runs at most 64 calls; make this one in the next"
		case l.prompt.Ending.is(call.Name):
			endings = append(endings, i)
		case l.isOwnTool(call.Name):
			done[i].Output, done[i].Failed = l.runCall(ctx, call, l.announce(call.Name))
		default:
			progress := l.announce(call.Name)
			group.Go(func() error {
				done[i].Output, done[i].Failed = l.runCall(ctx, call, progress)
				return nil
			})
		}
	}
	_ = group.Wait() // a call's failure is its result
	l.prompt.Ending.tell(done)
	for _, i := range endings {
		done[i].Output, done[i].Failed = l.runCall(ctx, reply.Calls[i], l.announce(done[i].Name))
	}
	return done, context.Cause(ctx)
}

// isCutOff reports whether the output limit fell inside call i.
func isCutOff(reply model.Reply, i int) bool {
	return reply.Truncated && i >= 0 && i == len(reply.Calls)-1 && reply.Calls[i].Malformed
}

// announce reports a call's start, and returns the reporter of its progress.
// A name that the model made up is not passed on.
func (l *loop) announce(name string) func(tool.Event) {
	if !slices.ContainsFunc(l.conversation.tools, func(t model.Tool) bool { return t.Name == name }) {
		name = "a tool that was not offered"
	}
	step := l.step
	l.progress(Calling{step, name})
	return func(e tool.Event) { l.progress(Running{step, name, e}) }
}

func (l *loop) runCall(ctx context.Context, call model.Call, progress func(tool.Event)) (output sessions.Output, failed bool) {
	if !l.running() {
		return sessions.Output{}, true // The step will not be stored.
	}
	current, err := l.runner.Settings()
	if err != nil {
		return sessions.Output{Text: forModel(err)}, true
	}
	result, err := current.gateFor(l.store).Call(ctx, gate.Request{
		Caller:    l.prompt.Caller,
		SessionID: l.sessionID,
		Tool:      call.Name,
		Arguments: call.Arguments,
		Adapt:     (*tool.Schema).Repair,
		Only:      func(t *tool.Tool) bool { return l.mayUse(t) && (!current.ReadOnly || t.OnlyReads()) },
		TurnTools: l.prompt.Tools,
		Version:   l.prompt.Version,
		Progress:  progress,
	})
	if err != nil {
		return sessions.Output{Text: current.Secrets.Hide(forModel(err))}, true
	}
	return outputOf(result), false
}

func outputOf(result tool.Result) (output sessions.Output) {
	var texts []string
	for _, block := range result {
		if block.MediaType != "" {
			output.Images = append(output.Images, sessions.Image{MediaType: block.MediaType, Data: block.Image})
		} else {
			texts = append(texts, block.Text)
		}
	}
	output.Text = strings.Join(texts, "\n")
	return output
}

// forModel tells the model no more of a gate's error than a caller is told,
// except a failed tool's own words where the owner has allowed that.
func forModel(err error) string {
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return failure.ForAgent()
	}
	if denial, ok := errors.AsType[*gate.Denial](err); ok {
		return denial.Error()
	}
	if invalid, ok := errors.AsType[tool.ArgumentError](err); ok {
		return "[failed] INVALID_VALUE: " + invalid.Error()
	}
	if errors.Is(err, gate.ErrUnknownTool) {
		return "[failed] NOT_FOUND: unknown tool; use only the tools that you were offered"
	}
	return "[failed] " + string(tool.ExecutionFailed) + ": the tool could not be run"
}

// withoutSecrets is the call as it is stored and replayed.
func (l *loop) withoutSecrets(call model.Call) sessions.Call {
	hide := l.settings.Secrets.Hide
	args := json.RawMessage(hide(string(call.Arguments)))
	if !json.Valid(args) || l.settings.Secrets.InJSON(args) {
		args = json.RawMessage("{}")
	}
	return sessions.Call{ID: hide(call.ID), Name: hide(call.Name), Arguments: args}
}

// message is a reply as it is stored.
func (l *loop) message(kind sessions.Kind, reply model.Reply) sessions.Message {
	secrets := l.settings.Secrets
	m := sessions.Message{
		Kind:    kind,
		Text:    secrets.Hide(strings.ToValidUTF8(reply.Text, "\uFFFD")),
		Speaker: sessions.Speaker{Kind: "agent", ID: l.agent.ID, Tier: string(l.prompt.Caller.Tier())},
		Model:   l.agent.Model,
		Usage:   l.unstoredUsage(),
	}
	if !secrets.InJSON(reply.Replay) { // It is signed, so it cannot be edited.
		m.Replay = reply.Replay
	}
	if l.conversation != nil {
		m.Window = l.conversation.bookmark()
	}
	return m
}

// unstoredUsage is that of every attempt since the last stored step.
func (l *loop) unstoredUsage() sessions.Usage {
	all, stored := l.meter.Usage(), l.storedUsage
	return sessions.Usage{Input: all.Input - stored.Input, Cached: all.Cached - stored.Cached, Output: all.Output - stored.Output}
}

// answerMessage is the turn's answer. If the last reply is empty, that is what
// the steps said, which the caller has not seen.
func (l *loop) answerMessage(last model.Reply) sessions.Message {
	if strings.TrimSpace(last.Text) == "" {
		last.Text = strings.Join(l.said, "\n\n")
	}
	return l.message(sessions.Answer, last)
}

func (l *loop) failureMessage(partial model.Reply, f failure) sessions.Message {
	m := l.answerMessage(partial)
	m.Text = strings.TrimSpace(m.Text)
	if m.Text != "" {
		m.Text += "\n\n"
	}
	m.Text += failedMark + string(f)
	m.Failure, m.Withheld = f.code(), f == withheld
	// The replay belongs to a reply that is not kept whole, and a window's size
	// is remembered only after a request succeeds.
	m.Replay, m.Window = nil, sessions.Window{}
	return m
}
