// Package agent runs turns: it sends a session's history to a model, runs the
// model's tool calls through the gate, and repeats until the model answers.
//
// Start at [Runner.Start], which takes a [Prompt] and returns a [Turn] to wait
// for. A turn runs as one [Agent], under the [Settings] of that moment. Work
// that takes several turns is a [Job].
//
// Within the package, a turn stores its prompt and its answer, and its loop takes
// the steps between them. A conversation builds each request from a window, which
// is as much of the history as fits the model's context.
package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// Main is the agent of a session that names no other.
const Main = "main"

// An Agent is a model with the owner's settings for it.
type Agent struct {
	ID           string
	SystemPrompt string
	// Model is "provider/model". Client is nil if none is configured.
	Model  string
	Client model.Client
	// LocalServer, unless empty, names a server that is known to take one request at a time.
	LocalServer string
	// Pricer may be nil, if the model's price is unknown.
	Pricer ledger.Pricer
	// Effort is how hard the model thinks, unless a prompt says otherwise.
	Effort model.Effort

	MaxSteps    int
	TurnTimeout time.Duration
	// ContextTokens and MaxOutputTokens are zero when not configured.
	ContextTokens   int
	MaxOutputTokens int

	// LimitFinder, unless nil, looks up what is not configured. Limits are its
	// findings, once [Agent.WithLimits] has asked for them.
	LimitFinder LimitFinder
	Limits      model.Limits
}

// A LimitFinder finds out a model's limits, which may take a request to its server.
type LimitFinder interface {
	Limits(context.Context) model.Limits
}

// WithLimits returns the agent with the limits that its model has now.
func (a Agent) WithLimits(ctx context.Context) Agent {
	if a.LimitFinder != nil {
		a.Limits = a.LimitFinder.Limits(ctx)
		a.ContextTokens = a.Limits.Context.Tokens
	}
	return a
}

// HasRoom reports whether the agent's context_tokens leave room for a prompt
// beside its instructions and these tools.
func (a Agent) HasRoom(tools []model.Tool) bool {
	c := conversation{agent: a, tools: tools, system: a.systemPrompt()}
	return !a.overflows(c.overhead())
}

// Settings are the parts of the owner's config that turns run under. They do
// not change once a [Runner] has seen them.
type Settings struct {
	Agents []Agent
	// Shares names the shared folders, for the system prompt.
	Shares []string
	// Project is the one among them that the host works in, or nil.
	Project *share.Folder
	Gate    *gate.Gate
	// Store is what callers see of the store.
	Store *sessions.View
	// GateFor returns a gate like Gate whose tools use another view. It is for a
	// turn that began in another project.
	GateFor func(*sessions.View) *gate.Gate
	// ReadOnly keeps every turn to tools that only read.
	ReadOnly bool
	// Secrets are hidden in everything that a turn stores.
	Secrets redact.Secrets
}

// Agent returns an agent without a model if the config does not have that id.
func (s *Settings) Agent(id string) Agent {
	for _, a := range s.Agents {
		if a.ID == id {
			return a
		}
	}
	return Agent{ID: id}
}

// gateFor returns the gate for a turn that sees the given part of the store.
func (s *Settings) gateFor(view *sessions.View) *gate.Gate {
	if *s.Store == *view {
		return s.Gate
	}
	return s.GateFor(view)
}

// Account says whose requests to a's model are, outside any turn.
func (s *Settings) Account(a Agent) ledger.Account {
	account := ledger.Account{Agent: a.ID, Model: a.Model, Pricer: a.Pricer}
	if s.Project != nil {
		account.Project = s.Project.Repository()
	}
	return account
}

// A Prompt asks for one turn.
type Prompt struct {
	Caller tool.Caller
	// Store, unless nil, replaces that of the settings for this turn.
	Store *sessions.View
	// SessionID is empty to start a session, with Agent or else [Main]. An
	// existing session keeps its own agent.
	SessionID string
	Agent     string
	Text      string
	// Title, unless empty, names a new session in place of the text.
	Title string
	// Attachments are sent behind the text, but are no part of the transcript.
	Attachments []Attachment
	// WholeAttachments makes the turn fail rather than cut them to fit.
	WholeAttachments bool
	// Instructions, unless empty, say what the turn is for, in place of the
	// default system prompt. They follow one that the owner has written.
	Instructions string
	// Tools are offered in this turn alone, even if it is otherwise read-only.
	Tools []*tool.Tool
	// Ending, unless nil, takes the place of a plain answer.
	Ending *Ending
	// Effort, unless empty, replaces the agent's for this turn.
	Effort model.Effort
	// Only, unless nil, picks those of the caller's tools that the turn may use.
	Only func(*tool.Tool) bool
	// Version, unless nil, is what they show of its repository.
	Version *tool.Version
	// Check, unless nil, is called before each further step. Its error stops the turn.
	Check func() error
	// Allowance, unless nil, is drawn on by each request.
	Allowance *Allowance
	// Progress may be nil. It must not block, and is called concurrently.
	// It is given [Started], and then [Waiting], [Calling] and [Running].
	Progress func(tool.Event)
}

// An Attachment is material that comes with a prompt, such as a file.
type Attachment struct {
	// Title tells the model what it is.
	Title   string
	Content tool.Result
}

// An Answer is the stored end of a turn. A failed one holds any partial text
// and then "[failed] CODE: what to do".
type Answer struct {
	SessionID string `json:"session_id"`
	Text      string `json:"text"`
	MessageID string `json:"assistant_msg_id"`
	Failed    bool   `json:"failed"`
}

// Overflowed reports whether the turn failed because its prompt was too large.
func (a Answer) Overflowed() bool {
	return a.Failed && strings.HasSuffix(a.Text, string(contextOverflow))
}

// IsSilent reports whether the turn failed before the model had said anything.
func (a Answer) IsSilent() bool {
	return a.Failed && strings.HasPrefix(a.Text, failedMark) && !strings.Contains(a.Text, "\n")
}

const failedMark = "[failed] "

func answerOf(sessionID string, m sessions.Message) Answer {
	return Answer{SessionID: sessionID, Text: m.Text, MessageID: m.ID, Failed: m.Failure != ""}
}

// A Status is where a turn stands. Only a finished turn has more of an Answer
// than its SessionID.
type Status struct {
	Answer
	State sessions.State
}

// These are the events of a turn.
type (
	// Started comes first, once the prompt is stored in the session.
	Started struct{ SessionID string }
	// Waiting means that the model has been asked.
	Waiting struct{ Step int }
	// Calling means that the model has called a tool.
	Calling struct {
		Step int
		Tool string
	}
	// Running holds an event of that tool's own.
	Running struct {
		Step  int
		Tool  string
		Event tool.Event
	}
)

func (e Started) String() string { return "session " + e.SessionID + ": turn started" }
func (e Waiting) String() string { return fmt.Sprintf("step %d: waiting for the model", e.Step) }
func (e Calling) String() string { return fmt.Sprintf("step %d: calling %s", e.Step, e.Tool) }
func (e Running) String() string { return fmt.Sprintf("step %d: %s: %s", e.Step, e.Tool, e.Event) }
