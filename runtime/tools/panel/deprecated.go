package panel

import (
	"context"
	"sync"

	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A TurnRunner runs one turn in a new session, with the caller's authority.
//
// Deprecated: Give [New] an [agent.Runner].
type TurnRunner interface {
	// RunTurn reports every failure in its answer, and stops when ctx ends.
	RunTurn(ctx context.Context, caller tool.Caller, agent, prompt string, progress func(string)) Answer
}

// Tools returns session_new, agents_list, and a consult that takes only a
// prompt and agents.
//
// Deprecated: Use [New].
func Tools(members []Member, store *sessions.Store, turns TurnRunner) []*tool.Tool {
	basic := consult(Options{})
	basic.Schema = tool.NewSchema(`{"type":"object","properties":{` + promptAndAgents + `},"required":["prompt"],"additionalProperties":false}`)
	basic.Run = tool.Typed(func(ctx context.Context, call *tool.Call, args consultArgs) (tool.Result, error) {
		prompts, err := choose(members, args.Agents)
		if err != nil {
			return nil, err
		}
		answers := make([]Answer, len(prompts))
		var wg sync.WaitGroup
		for i, p := range prompts {
			progress := func(message string) { call.Progress(tool.Message(p.Agent + ": " + message)) }
			wg.Go(func() { answers[i] = turns.RunTurn(ctx, call.Caller, p.Agent, args.Prompt, progress) })
		}
		wg.Wait()
		return tool.JSON(answers)
	})
	return []*tool.Tool{sessionNew(members, store.All()), agentsList(members), basic}
}
