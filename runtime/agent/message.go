package agent

import (
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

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
	m.Text += "[failed] " + string(f)
	m.Failure, m.Withheld = f.code(), f == withheld
	// The replay belongs to a reply that is not kept whole, and a window's size
	// is remembered only after a request succeeds.
	m.Replay, m.Window = nil, sessions.Window{}
	return m
}
