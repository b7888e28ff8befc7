package panel

import (
	"cmp"
	"context"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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
