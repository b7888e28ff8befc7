// Package panel holds the tools that address the owner's agents by name, and
// that wait for their turns.
//
// [New] returns them. [Replies] fits any call that waits for a turn to the
// host's limits on time and size.
package panel

import (
	"context"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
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
