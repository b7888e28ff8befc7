package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"openprogram.internal/runtime/model"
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
}

// produceAnswer returns the turn's answer, failed or not, without storing it.
func (l *loop) produceAnswer(ctx context.Context) (sessions.Message, error) {
	if l.agent.Client == nil {
		return l.failureMessage(model.Reply{}, modelNotConfigured), nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, l.agent.TurnTimeout, turnTimeout)
	defer cancel()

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
	cutOffSteps := 0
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

		l.meter.Save(ctx) // The tools may take long.
		step := l.message(sessions.Step, reply)
		if step.Calls, err = l.runCalls(ctx, reply); err != nil {
			return reply, err
		}
		if step, err = l.stored.Append(ctx, step); err != nil {
			return reply, err
		}
		l.conversation.add(step)
		l.storedUsage = l.meter.Usage()
		if text := strings.TrimSpace(step.Text); text != "" {
			l.said = append(l.said, text)
		}
		if isCutOff(reply, len(reply.Calls)-1) {
			cutOffSteps++
		} else {
			cutOffSteps = 0
		}
		if cutOffSteps == maxCutOffSteps {
			return model.Reply{}, callsCutOff
		}
	}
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
	c := l.conversation
	learntSize := false
	for {
		req, err := c.request(ctx)
		if err != nil {
			return model.Reply{}, err
		}
		reply, err := l.meter.Complete(ctx, req)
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
