package app

import (
	"context"
	"errors"
	"os"
	"time"

	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/panel"
	"openprogram.internal/sessions"
)

func newAgent(spec config.Agent, turnTimeout time.Duration, secrets redact.Secrets) agent.Agent {
	a := agent.Agent{
		ID:              spec.ID,
		SystemPrompt:    spec.SystemPrompt,
		MaxSteps:        spec.MaxSteps,
		TurnTimeout:     spec.TurnTimeout,
		ContextTokens:   spec.ContextTokens,
		MaxOutputTokens: spec.Model.MaxOutputTokens,
	}
	if turnTimeout > 0 {
		a.TurnTimeout = min(a.TurnTimeout, turnTimeout)
	}
	if spec.Model.Name == "" {
		return a
	}
	p := spec.Provider
	spec.Model.ContextTokens = spec.ContextTokens
	a.Model = p.Name + "/" + spec.Model.Name
	if key, err := p.Key(os.Getenv); err != nil {
		a.Client = keyless{err}
	} else {
		a.Client = provider.New(provider.Config{Name: p.Name, API: p.API, BaseURL: p.BaseURL, Key: key, Headers: p.Headers}, spec.Model, secrets)
	}
	return a
}

// keyless fails one agent's turns, where a missing key would otherwise stop
// the whole server.
type keyless struct{ why error }

func (k keyless) Complete(context.Context, model.Request) (model.Reply, error) {
	return model.Reply{}, &model.Error{Fault: model.Unauthorized, Cause: k.why}
}

// panelTurns runs consult's turns as prompt_send would.
type panelTurns struct{ *App }

func (p panelTurns) RunTurn(ctx context.Context, caller tool.Caller, agentID, prompt string, progress func(string)) panel.Answer {
	entry := panel.Answer{Agent: agentID, Failed: true}
	turn, err := p.Runner.Begin(ctx, agent.Prompt{Caller: caller, Agent: agentID, Text: prompt, Progress: progress})
	if err == nil {
		var answer agent.Answer
		if answer, err = turn.Run(); turn.Stored() {
			entry.SessionID = turn.SessionID()
		}
		if err == nil {
			entry.Text, entry.MessageID, entry.Failed = answer.Text, answer.MessageID, answer.Failed
			return entry
		}
	}
	if errors.Is(err, agent.ErrCancelled) {
		p.AuditCancelled(caller, entry.SessionID, PromptCancelReason)
		entry.Text = "[failed] CANCELLED: this turn was cancelled; its session can be continued"
		return entry
	}
	if ctx.Err() == nil {
		p.Log.Error("consult: turn not run", "agent", agentID, "error", err)
	}
	sentence, known := SessionError(err)
	if !known {
		sentence = "the turn could not be run"
	}
	entry.Text = "[failed] " + string(tool.Unavailable) + ": " + sentence
	return entry
}

// SessionError words an error from the store or the runner for a caller. It
// is false for one that has no public form.
func SessionError(err error) (sentence string, ok bool) {
	if fault, ok := errors.AsType[*sessions.Fault](err); ok {
		return fault.Public(), true
	}
	switch {
	case errors.Is(err, sessions.ErrNotFound):
		return "session not found", true
	case errors.Is(err, sessions.ErrBusy):
		return "session busy", true
	case errors.Is(err, agent.ErrTooManyTurns):
		return agent.ErrTooManyTurns.Error(), true
	}
	return "", false
}

// PromptCancelReason is the audit's name for [agent.ErrCancelled].
const PromptCancelReason = "prompt_cancel"

// AuditCancelled records a cancellation, which stands even if that fails.
func (a *App) AuditCancelled(caller tool.Caller, sessionID, reason string) {
	a.Gate.Note(caller, audit.Entry{Event: audit.RequestCancelled, SessionID: sessionID, Reason: reason})
}
