package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "sk-test-0123456789"

type clientFunc func(context.Context, model.Request) (model.Reply, error)

func (f clientFunc) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	return f(ctx, req)
}

// A rig is a runner with a real store, gate and audit log.
type rig struct {
	*Runner
	store    *sessions.Store
	config   *Settings
	t        *testing.T
	dir      string
	caller   tool.Caller
	requests []model.Request // kept by serve
	usage    model.Usage     // of each of them
}

func newRig(t *testing.T) *rig {
	who, err := authority.Client("owner/install/0123456789abcdef", "fedcba9876543210")
	if err != nil {
		t.Fatal(err)
	}
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	store := sessions.New(dir)
	config := &Settings{
		Store:   store.All(),
		Agents:  []Agent{{ID: Main, Model: "test/model", MaxSteps: 40, TurnTimeout: time.Minute}},
		Gate:    &gate.Gate{Registry: new(gate.Registry), Policy: new(authority.Policy), Audit: audit.New(dir, 0), Secrets: redact.New(secret), Log: log},
		Secrets: redact.New(secret),
	}
	runner := &Runner{Settings: func() (*Settings, error) { return config, nil }, Ledger: &ledger.Ledger{Store: store, Log: log}, Log: log}
	r := &rig{Runner: runner, store: store, config: config, t: t, dir: dir, caller: tool.Caller{Identity: who}}
	t.Cleanup(func() {
		if err := errors.Join(r.store.Close(), r.config.Gate.Audit.Close()); err != nil {
			t.Error(err)
		}
	})
	return r
}

// serve makes f the model, and checks and keeps each request.
func (r *rig) serve(f func(model.Request) (model.Reply, error)) {
	r.config.Agents[0].Client = clientFunc(func(ctx context.Context, req model.Request) (model.Reply, error) {
		if err := checkRequest(req); err != nil {
			r.t.Error(err)
		}
		if err := ctx.Err(); err != nil {
			return model.Reply{}, err
		}
		r.requests = append(r.requests, req)
		req.Meter.Record(ctx, model.Attempt{Outcome: model.Answered, Usage: r.usage})
		return f(req)
	})
}

// script has the model give these replies, and then repeat the last.
func (r *rig) script(replies ...model.Reply) {
	r.serve(func(model.Request) (model.Reply, error) {
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply, nil
	})
}

func (r *rig) lastRequest() model.Request { return r.requests[len(r.requests)-1] }

func (r *rig) expose(name string, run func(context.Context, *tool.Call) (tool.Result, error)) *tool.Tool {
	t := &tool.Tool{Name: name, Schema: tool.NewSchema(`{"type":"object"}`), Capability: authority.Reply, Run: run}
	r.config.Gate.Registry.Add(t)
	r.config.Gate.Exposed = append(r.config.Gate.Exposed, name)
	return t
}

func returning(result tool.Result) func(context.Context, *tool.Call) (tool.Result, error) {
	return func(context.Context, *tool.Call) (tool.Result, error) { return result, nil }
}

func picture() tool.Result {
	return tool.Result{{MediaType: "image/png", Image: []byte("\x89PNG\r\n\x1a\n")}}
}

func calling(names ...string) (reply model.Reply) {
	for i, name := range names {
		reply.Calls = append(reply.Calls, model.Call{ID: fmt.Sprint("c", i), Name: name, Arguments: json.RawMessage(`{}`)})
	}
	return reply
}

func (r *rig) begin(ctx context.Context, sessionID, text string) *Turn {
	r.t.Helper()
	turn, err := r.Start(ctx, Prompt{Caller: r.caller, SessionID: sessionID, Text: text})
	if err != nil {
		r.t.Fatal(err)
	}
	return turn
}

func (r *rig) ask(sessionID, text string) Answer {
	r.t.Helper()
	answer, err := r.begin(r.t.Context(), sessionID, text).Wait()
	if err != nil {
		r.t.Fatal(err)
	}
	return answer
}

// stored returns a session's messages, oldest first.
func (r *rig) stored(sessionID string) (messages []sessions.Message) {
	r.t.Helper()
	for m, err := range r.store.Branch(r.t.Context(), sessionID) {
		if err != nil {
			r.t.Fatal(err)
		}
		messages = append(messages, m)
	}
	slices.Reverse(messages)
	return messages
}

func (r *rig) finishedTurns() (entries []audit.Entry) {
	r.t.Helper()
	for e, err := range audit.Read(r.dir, time.Time{}) {
		if err != nil {
			r.t.Fatal(err)
		}
		if e.Event == audit.TurnFinished {
			entries = append(entries, e)
		}
	}
	return entries
}
