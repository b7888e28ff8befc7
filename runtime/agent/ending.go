package agent

import (
	"context"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

// maxRefusedEndings is how often a turn's ending may fail before the turn does.
const maxRefusedEndings = 3

// An Ending is the one way in which a turn can end well: with a call of a tool.
// The tool's result is the turn's answer, so no request follows it. A model that
// merely stops is reminded once, and then its turn fails.
type Ending struct {
	// Tool is the name of one of the prompt's own.
	Tool string
	// Reminder tells the model to call it.
	Reminder string
	// Failed is told of each call that fails, even of one that never reached its
	// tool. It hears of a step's calls before that step's ending runs.
	Failed func(sessions.Call)
	// Said returns what the model last put in the tool's call. If the turn fails, that
	// is among its words.
	Said func() string
}

func (e *Ending) is(name string) bool { return e != nil && name == e.Tool }

func (e *Ending) tell(calls []sessions.Call) {
	for _, call := range calls {
		if e != nil && call.Failed {
			e.Failed(call)
		}
	}
}

// converseToEnding is [loop.converse] for a turn that has an [Ending].
func (l *loop) converseToEnding(ctx context.Context) (model.Reply, error) {
	ending, refused, reminded := l.prompt.Ending, 0, false
	for l.step = 1; ; l.step++ {
		if l.step > 1 {
			l.progress(Waiting{l.step})
		}
		reply, err := l.ask(ctx)
		stopped := len(reply.Calls) == 0
		if stopped && reply.Retracted != "" { // The client has reminded it.
			reminded, l.said = true, append(l.said, strings.TrimSpace(reply.Retracted))
		}
		switch {
		case err != nil:
			return l.allSaid(reply), err
		case reply.Refused:
			return l.allSaid(reply), modelRefused
		case stopped && reminded && reply.Truncated:
			return l.allSaid(reply), outputLimit
		case stopped && reminded:
			return l.allSaid(reply), unfinished
		case stopped && l.step > l.agent.MaxSteps:
			return l.allSaid(reply), stepLimit
		case stopped && reply.Truncated:
			reply.Replay = nil // Half of it would be refused.
		}

		calls, err := l.takeStep(ctx, reply)
		for _, call := range calls {
			if ending.is(call.Name) && !call.Failed {
				return model.Reply{Text: call.Output.Text}, nil
			} else if ending.is(call.Name) {
				refused++
			}
		}
		switch {
		case err != nil:
		case refused >= maxRefusedEndings:
			err = unfinished
		case l.step > l.agent.MaxSteps:
			err = stepLimit
		case l.step == l.agent.MaxSteps:
			err = l.conversation.addNotice(ctx, lastStepNotice+ending.Reminder)
		case stopped:
			err = l.conversation.addNotice(ctx, ending.Reminder)
		}
		if err != nil {
			return l.allSaid(model.Reply{}), err
		}
		reminded = reminded || stopped
	}
}

const lastStepNotice = "[You have one step left, and what you read in it will not be shown to you.] "

// allSaid puts what the steps said before the last reply. The words that a turn
// was reminded for may be all that the model had to say.
func (l *loop) allSaid(last model.Reply) model.Reply {
	texts := append(slices.Clone(l.said), l.prompt.Ending.Said(), strings.TrimSpace(last.Text))
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	return model.Reply{Text: strings.Join(slices.Compact(texts), "\n\n")}
}
