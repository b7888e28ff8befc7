package panel

import (
	"context"
	"slices"
	"sync"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
)

// A TurnRunner runs one turn in a new session, with the caller's authority.
type TurnRunner interface {
	// RunTurn reports every failure in its answer, and stops when ctx ends.
	RunTurn(ctx context.Context, caller tool.Caller, agent, prompt string, progress func(string)) Answer
}

// An Answer is one agent's entry in the result of consult.
type Answer struct {
	Agent     string `json:"agent"`
	SessionID string `json:"session_id"`
	Text      string `json:"text"`
	MessageID string `json:"assistant_msg_id"`
	Failed    bool   `json:"failed"`
}

type consultArgs struct {
	Prompt string   `json:"prompt"`
	Agents []string `json:"agents"`
}

func consult(members []Member, turns TurnRunner) *tool.Tool {
	return &tool.Tool{
		Name:        "consult",
		Description: "Put one question to several agents at once. Each answer is a new session that prompt_send can continue.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"prompt":{"type":"string","minLength":1,"pattern":"\\S"},` +
			`"agents":{"type":"array","items":{"type":"string"},"minItems":1,"description":"Ids from agents_list; all by default."}` +
			`},"required":["prompt"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true,
		Run: tool.Typed(func(ctx context.Context, call *tool.Call, args consultArgs) (tool.Result, error) {
			agents, err := choose(members, args.Agents)
			if err != nil {
				return nil, err
			}
			answers := make([]Answer, len(agents))
			var wg sync.WaitGroup
			for i, agent := range agents {
				progress := func(message string) { call.Progress(agent + ": " + message) }
				wg.Go(func() { answers[i] = turns.RunTurn(ctx, call.Caller, agent, args.Prompt, progress) })
			}
			wg.Wait()
			return tool.JSON(answers)
		}),
	}
}

// choose returns the agents asked for, once each, or else all of them.
func choose(members []Member, asked []string) (agents []string, err error) {
	if len(members) == 0 {
		return nil, tool.Fail(tool.NotFound, "no agent is configured; the owner can add one with `mcp-serve init --model PROVIDER/MODEL`", nil)
	}
	if asked == nil {
		for _, m := range members {
			asked = append(asked, m.ID)
		}
	}
	for _, id := range asked {
		if err := checkAgent(members, id); err != nil {
			return nil, err
		}
		if !slices.Contains(agents, id) {
			agents = append(agents, id)
		}
	}
	return agents, nil
}
