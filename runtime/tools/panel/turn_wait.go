package panel

import (
	"context"
	"errors"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/history"
	"openprogram.internal/sessions"
)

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
