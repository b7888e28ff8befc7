package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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

// readOnly reports whether the turn began with only tools that read.
func (l *loop) readOnly() bool { return l.prompt.ReadOnly || l.settings.ReadOnly }

// tools returns what the turn offers its model.
func (l *loop) tools(ctx context.Context) []model.Tool {
	offered := l.settings.Gate.Offered(ctx, l.prompt.Caller.Identity)
	if l.readOnly() {
		offered = slices.DeleteFunc(offered, func(t *tool.Tool) bool { return !t.OnlyReads() })
	}
	offered = slices.DeleteFunc(offered, func(t *tool.Tool) bool {
		return slices.ContainsFunc(l.prompt.Tools, func(own *tool.Tool) bool { return own.Name == t.Name })
	})
	return ModelTools(append(offered, l.prompt.Tools...))
}

// runCalls runs a step's calls concurrently and returns them in order, each
// with its result. It fails only if ctx ends.
func (l *loop) runCalls(ctx context.Context, reply model.Reply) ([]sessions.Call, error) {
	done := make([]sessions.Call, len(reply.Calls))
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	for i, call := range reply.Calls {
		done[i] = l.withoutSecrets(call)
		switch {
		case isCutOff(reply, i):
			done[i].Failed, done[i].Output.Text = true, "[failed] TOO_LARGE: your output limit cut this call off, so it did not run; send less, in shorter arguments or over several steps"
		case call.Malformed:
			done[i].Failed, done[i].Output.Text = true, "[failed] INVALID_VALUE: the arguments were not a complete JSON object; call the tool again"
		case i >= maxCallsPerStep:
			done[i].Failed, done[i].Output.Text = true, "[failed] TOO_LARGE: one step runs at most 64 calls; make this one in the next"
		default:
			progress := l.announce(call.Name)
			group.Go(func() error {
				done[i].Output, done[i].Failed = l.runCall(ctx, call, progress)
				return nil
			})
		}
	}
	_ = group.Wait() // a call's failure is its result
	return done, context.Cause(ctx)
}

// isCutOff reports whether the output limit fell inside call i.
func isCutOff(reply model.Reply, i int) bool {
	return reply.Truncated && i == len(reply.Calls)-1 && reply.Calls[i].Malformed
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
		ReadOnly:  l.readOnly() || current.ReadOnly,
		TurnTools: l.prompt.Tools,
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
