package agent

import (
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

// message is a reply as it is stored.
func (l *loop) message(kind sessions.Kind, reply model.Reply) sessions.Message {
	secrets := l.runner.Gate.Secrets
	m := sessions.Message{
		Kind:    kind,
		Text:    secrets.Hide(strings.ToValidUTF8(reply.Text, "\uFFFD")),
		Speaker: sessions.Speaker{Kind: "agent", ID: l.agent.ID, Tier: string(l.prompt.Caller.Tier())},
		Model:   l.agent.Model,
		Usage:   sessions.Usage{Input: reply.Usage.Input, Cached: reply.Usage.Cached, Output: reply.Usage.Output},
	}
	if !secrets.InJSON(reply.Replay) { // it is signed, so it cannot be edited
		m.Replay = reply.Replay
	}
	if l.conversation != nil {
		m.Window = l.conversation.bookmark()
	}
	return m
}

// answer falls back on what the steps said, which the caller has not seen.
func (l *loop) answer(last model.Reply) sessions.Message {
	if strings.TrimSpace(last.Text) == "" {
		last.Text = strings.Join(l.said, "\n\n")
	}
	return l.message(sessions.Answer, last)
}

func (l *loop) failed(partial model.Reply, f failure) sessions.Message {
	m := l.answer(partial)
	if m.Text = strings.TrimSpace(m.Text); m.Text != "" {
		m.Text += "\n\n"
	}
	m.Text += "[failed] " + string(f)
	m.Failure, m.Withheld = f.code(), f == withheld
	m.Replay = nil               // it belongs to a reply that is not kept whole
	m.Window = sessions.Window{} // nor is this a size that is known to work
	return m
}
