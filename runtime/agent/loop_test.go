package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func TestAFailedTurnIsStoredAndTheSessionGoesOn(t *testing.T) {
	r := newRig(t)
	if answer := r.ask("", "hello"); !strings.HasPrefix(answer.Text, "[failed] MODEL_NOT_CONFIGURED: ") {
		t.Errorf("without a model: %s", answer.Text)
	}
	fault := func(f model.Fault) error { return &model.Error{Fault: f, Cause: errors.New("the provider's words")} }
	for _, tt := range []struct {
		code string
		err  error
	}{
		{"MODEL_AUTH", fault(model.Unauthorized)},
		{"MODEL_UNAVAILABLE", fault(model.Unavailable)},
		{"MODEL_REJECTED", fault(model.Rejected)},
		{"CONTEXT_OVERFLOW", fault(model.ContextOverflow)},
		{"OUTPUT_LIMIT", fault(model.ResponseTooLarge)},
		{"OUTPUT_LIMIT", nil},
	} {
		r.serve(func(model.Request) (model.Reply, error) {
			return model.Reply{Text: "So far " + secret, Truncated: true}, tt.err
		})
		answer := r.ask("", "hello")
		if !answer.Failed || !strings.HasPrefix(answer.Text, "So far [redacted]\n\n[failed] "+tt.code+": ") || strings.Contains(answer.Text, "provider's words") {
			t.Errorf("%s: got %+v", tt.code, answer)
		}
		if m := r.stored(answer.SessionID)[1]; m.ID != answer.MessageID || m.Text != answer.Text || m.Failure != tt.code {
			t.Errorf("%s: stored %+v", tt.code, m)
		}
		r.script(model.Reply{Text: "ok"})
		if next := r.ask(answer.SessionID, "continue"); next.Failed || !strings.Contains(said(r.lastRequest()), "So far") {
			t.Errorf("%s: the next turn gave %+v", tt.code, next)
		}
	}
}

func TestTheLastStepMayCallNoTool(t *testing.T) {
	r := newRig(t)
	r.config.Agents[0].MaxSteps = 2
	r.expose("read", returning(tool.Text("text")))
	last := calling("read")
	last.Text = "My findings"
	r.script(calling("read"), calling("read"), last)
	answer := r.ask("", "go")
	if !strings.HasPrefix(answer.Text, "My findings\n\n[failed] STEP_LIMIT") || len(r.stored(answer.SessionID)) != 4 {
		t.Errorf("got %q", answer.Text)
	}
	if len(r.requests) != 3 || r.requests[1].NoCalls || !r.requests[2].NoCalls || len(r.requests[2].Tools) != 1 {
		t.Errorf("requests: %+v", r.requests)
	}
}

func TestATimeOutInsideAToolKeepsTheTextAndTheUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.expose("read", returning(tool.Text("text")))
		r.expose("hang", func(ctx context.Context, _ *tool.Call) (tool.Result, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		replies := []model.Reply{calling("read"), calling("read"), calling("read"), calling("hang")}
		replies[0].Text, replies[2].Text = "First finding", "Second finding"
		r.usage = model.Usage{Input: 100, Cached: 10, Output: 1}
		r.script(replies...)

		answer := r.ask("", "go")
		if !strings.HasPrefix(answer.Text, "First finding\n\nSecond finding\n\n[failed] TURN_TIMEOUT") {
			t.Errorf("got %q", answer.Text)
		}
		messages := r.stored(answer.SessionID)
		for _, m := range messages[1:] {
			if len(messages) != 5 || m.Usage != (sessions.Usage{Input: 100, Cached: 10, Output: 1}) {
				t.Errorf("message %d of %d has the usage %+v", m.Depth, len(messages), m.Usage)
			}
		}
		if e := r.finishedTurns()[0]; e.Reason != "TURN_TIMEOUT" || e.InputTokens != 400 || e.CachedTokens != 40 || e.OutputTokens != 4 {
			t.Errorf("audited %+v", e)
		}
	})
}

func TestCallsRunEightAtATimeAndKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		var running, beyondLimit atomic.Int32
		r.expose("echo", tool.Typed(func(_ context.Context, _ *tool.Call, args struct{ N int }) (tool.Result, error) {
			if running.Add(1) > parallelCalls {
				beyondLimit.Add(1)
			}
			defer running.Add(-1)
			time.Sleep(time.Second - time.Duration(args.N)) // later calls end first
			return tool.Text(fmt.Sprint(args.N)), nil
		}))
		reply := calling(slices.Repeat([]string{"echo"}, maxCallsPerStep+1)...)
		for i := range reply.Calls {
			reply.Calls[i].Arguments = fmt.Appendf(nil, `{"n":%d}`, i)
		}
		r.script(reply, model.Reply{Text: "ok"})

		start := time.Now()
		r.ask("", "go")
		if rounds := time.Since(start).Round(time.Second) / time.Second; rounds != maxCallsPerStep/parallelCalls || beyondLimit.Load() > 0 {
			t.Errorf("took %d rounds, with %d calls beyond the limit", rounds, beyondLimit.Load())
		}
		calls := r.lastRequest().Messages[1].Calls
		for i, call := range calls[:maxCallsPerStep] {
			if call.Result.Text != fmt.Sprint(i) {
				t.Errorf("call %d has the result %q", i, call.Result.Text)
			}
		}
		if extra := calls[maxCallsPerStep].Result; !extra.Failed || !strings.Contains(extra.Text, "TOO_LARGE") {
			t.Errorf("the call past the limit gave %+v", extra)
		}
	})
}

func TestTheModelIsToldNoMoreThanACaller(t *testing.T) {
	r := newRig(t)
	never := func(context.Context, *tool.Call) (tool.Result, error) {
		t.Error("a refused tool ran")
		return nil, nil
	}
	r.expose("hidden", never)
	r.config.Gate.Exposed = nil
	r.expose("nests", never).StartsTurns = true
	r.expose("owners", never).Capability = authority.FSRead
	r.expose("strict", never).Schema = tool.NewSchema(`{"type":"object","required":["query"]}`)
	r.expose("cut", never)
	r.expose("broken", func(context.Context, *tool.Call) (tool.Result, error) { return nil, errors.New("/home/private") })
	reply := calling("hidden", "nests", "owners", "strict", "cut", "broken")
	reply.Calls[4].Malformed = true
	reply.Calls[5].Arguments = json.RawMessage(`{"key":"` + secret + `"}`)
	reply.Replay = json.RawMessage(`"` + secret + `"`)
	r.script(reply, model.Reply{Text: "ok"})

	answer := r.ask("", "my key is "+secret)
	for i, want := range []string{
		"[failed] NOT_FOUND", "[failed] NOT_FOUND", "[denied] AUTHORITY_CAPABILITY_DENIED",
		"[failed] INVALID_VALUE", "[failed] INVALID_VALUE", "[failed] RUNTIME_TOOL_EXECUTION_FAILED",
	} {
		if call := r.lastRequest().Messages[1].Calls[i]; !call.Result.Failed || !strings.HasPrefix(call.Result.Text, want) || strings.Contains(call.Result.Text, "private") {
			t.Errorf("%s gave %+v, want %s", call.Name, call.Result, want)
		}
	}
	if offered := r.lastRequest().Tools; len(offered) != 3 || offered[0].Name != "strict" {
		t.Errorf("offered %+v", offered)
	}
	if stored, err := json.Marshal(r.stored(answer.SessionID)); err != nil || strings.Contains(string(stored), secret) {
		t.Errorf("stored %s, %v", stored, err)
	}
}
