// Package panel holds the tools that address the owner's agents by name, and
// that wait for their turns.
//
// [New] returns them. [Replies] fits any call that waits for a turn to the
// host's limits on time and size.
package panel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/history"
	"openprogram.internal/sessions"
)

// A Member is one of the configured agents.
type Member struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

// Options are what the panel's tools work with.
type Options struct {
	Members []Member
	Store   *sessions.View
	Runner  *agent.Runner
	// Settings are those that the tools are registered under.
	Settings *agent.Settings
	Replies  Replies
}

// New returns session_new, agents_list, consult and turn_wait.
func New(o Options) []*tool.Tool {
	return []*tool.Tool{sessionNew(o.Members, o.Store), agentsList(o.Members), consult(o), turnWait(o)}
}

func agentsList(members []Member) *tool.Tool {
	return &tool.Tool{
		Name:           "agents_list",
		Description:    "List the agents that the owner has configured.",
		Schema:         tool.NewSchema(`{"type":"object","properties":{},"additionalProperties":false}`),
		Capability:     authority.Reply,
		ChangesNothing: true,
		Run: func(context.Context, *tool.Call) (tool.Result, error) {
			listed := make([]Member, len(members))
			for i, m := range members {
				// Half the limit leaves room for ids, keys and escapes.
				listed[i] = Member{ID: m.ID, Description: strings.TrimSpace(tool.Clip(m.Description, tool.MaxText/2/len(members)))}
			}
			return tool.JSON(listed)
		},
	}
}

func checkAgent(members []Member, id string) error {
	if !slices.ContainsFunc(members, func(m Member) bool { return m.ID == id }) {
		return tool.Fail(tool.NotFound, "there is no such agent; agents_list names them", nil)
	}
	return nil
}

type sessionNewArgs struct {
	Agent string `json:"agent"`
	Title string `json:"title"`
}

func sessionNew(members []Member, store *sessions.View) *tool.Tool {
	return &tool.Tool{
		Name:        "session_new",
		Description: "Start an empty session with a chosen agent. Send its session_id to prompt_send.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"agent":{"type":"string","minLength":1,"description":"An id from agents_list; main by default."},` +
			`"title":{"type":"string","description":"By default, the first line of the first prompt."}` +
			`},"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true,
		Run: tool.Typed(func(ctx context.Context, call *tool.Call, args sessionNewArgs) (tool.Result, error) {
			// As with prompt_send, main is always there, if only to say that it has no model.
			id := cmp.Or(args.Agent, agent.Main)
			if err := checkAgent(members, id); err != nil && id != agent.Main {
				return nil, err
			}
			session := sessions.Session{
				ID:        sessions.NewSessionID(),
				Title:     sessions.Title(args.Title),
				Agent:     id,
				Source:    call.Caller.Source(),
				Principal: call.Caller.Speaker().Principal,
			}
			if err := store.CreateSession(ctx, session); err != nil {
				return nil, stored.Fail(err)
			}
			return tool.JSON(struct {
				SessionID string `json:"session_id"`
			}{session.ID})
		}),
	}
}

type turnWaitArgs struct {
	SessionID string   `json:"session_id"`
	Seconds   *float64 `json:"seconds"`
}

type turnWaitResult struct {
	SessionID string         `json:"session_id"`
	State     sessions.State `json:"state"`
	Text      string         `json:"text"`
	MessageID string         `json:"assistant_msg_id"`
	Failed    bool           `json:"failed"`
}

func turnWait(o Options) *tool.Tool {
	return &tool.Tool{
		Name:        "turn_wait",
		Description: "Wait for a session's newest turn, and return its answer. While state is running, call it again.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"session_id":{"type":"string","minLength":1},` +
			`"seconds":{"type":"number","minimum":0,"description":"The longest to wait; by default as long as this host allows."}` +
			`},"required":["session_id"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true, // A turn could otherwise wait for itself.
		Run: tool.Typed(func(ctx context.Context, _ *tool.Call, args turnWaitArgs) (tool.Result, error) {
			timeUp, release := o.Replies.TimeUp(args.Seconds)
			defer release()
			status, err := o.Runner.Await(ctx, o.Store, args.SessionID, timeUp)
			if err != nil {
				return nil, sessionFailure(err)
			}
			if status.State == "" {
				return nil, tool.Fail(tool.NotFound, "that session has had no turn yet; start one with prompt_send", nil)
			}
			a := o.Replies.Answer(status)
			result := turnWaitResult{a.SessionID, status.State, a.Text, a.MessageID, a.Failed}
			return o.Replies.JSON(&result, history.Excerpt{SessionID: a.SessionID, MessageID: a.MessageID, Text: &result.Text})
		}),
	}
}

func sessionFailure(err error) error {
	if errors.Is(err, sessions.ErrNotFound) {
		return tool.Fail(tool.NotFound, "no session has that id; sessions_list names them", nil)
	}
	return stored.Fail(err)
}

// Replies says how a call that waits for turns must be answered. With the zero
// value it waits to their end, and returns their answers whole.
type Replies struct {
	// Within, unless zero, is the longest that a call may wait.
	Within time.Duration
	history.Pager
}

// TimeUp returns a channel that is closed when a call that starts now must be
// answered: after seconds, unless that is nil, and within the limit in any case.
func (r Replies) TimeUp(seconds *float64) (timeUp <-chan struct{}, release func()) {
	const year = 365 * 24 * time.Hour // Much more would overflow a Duration.
	wait := r.Within
	if seconds != nil {
		asked := time.Duration(min(*seconds, year.Seconds()) * float64(time.Second))
		if wait == 0 || asked < wait {
			wait = asked
		}
	} else if wait == 0 {
		return nil, func() {}
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	return ctx.Done(), cancel
}

// Answer words a turn's status. In place of an answer that is not there, its
// text says what to do next.
func (r Replies) Answer(status agent.Status) agent.Answer {
	answer := status.Answer
	switch {
	case status.State == sessions.Stopped:
		answer.Failed = true
		answer.Text = `[stopped] The turn was cancelled, or its server ended. Send "continue" in this session to go on from its last step.`
	case status.State == sessions.Running && r.CanAdvise("turn_wait"):
		answer.Text = fmt.Sprintf(`[running] The turn goes on, so do not send the prompt again. To collect the answer, call tool_call `+
			`{"name":"turn_wait","arguments":{"session_id":%q}}, and again while its state is "running".`, answer.SessionID)
	case status.State == sessions.Running:
		answer.Text = fmt.Sprintf(`[running] The turn goes on, so do not send the prompt again. To collect the answer, call session_get `+
			`{"session_id":%q} in a while, and again until its last message is the assistant's.`, answer.SessionID)
	}
	return answer
}
