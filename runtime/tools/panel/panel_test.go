package panel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const principal = "owner/install/0123456789abcdef"

// A slowModel has its agent's id. It takes a second, or two for "critic", and "down" fails.
type slowModel string

func (m slowModel) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	wait := time.Second
	if m == "critic" {
		wait *= 2
	}
	select {
	case <-ctx.Done():
		return model.Reply{}, ctx.Err()
	case <-time.After(wait):
	}
	reply := model.Reply{Text: req.Messages[0].Text + " by " + string(m)}
	if m == "down" {
		return reply, &model.Error{Fault: model.Unavailable, Cause: errors.New("down")}
	}
	return reply, nil
}

// newConsult returns the tool on a real runner, and the directory of its audit log.
func newConsult(t *testing.T, members []Member) (_ *tool.Tool, dir string) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	store := sessions.New(dir)
	settings := &agent.Settings{
		Store: store.All(),
		Gate:  &gate.Gate{Registry: new(gate.Registry), Policy: new(authority.Policy), Audit: audit.New(dir, 0), Log: log},
	}
	for _, m := range members {
		settings.Agents = append(settings.Agents, agent.Agent{ID: m.ID, Client: slowModel(m.ID), MaxSteps: 1, TurnTimeout: time.Minute})
	}
	t.Cleanup(func() {
		if err := errors.Join(store.Close(), settings.Gate.Audit.Close()); err != nil {
			t.Error(err)
		}
	})
	runner := &agent.Runner{Settings: func() (*agent.Settings, error) { return settings, nil }, Ledger: &ledger.Ledger{Store: store, Log: log}, Log: log}
	return consult(Options{Members: members, Store: settings.Store, Runner: runner, Settings: settings}), dir
}

func newCall(t *testing.T, arguments string) *tool.Call {
	who, err := authority.Client(principal, "fedcba9876543210")
	if err != nil {
		t.Fatal(err)
	}
	return &tool.Call{Caller: tool.Caller{Identity: who, RequestID: "7"}, Arguments: json.RawMessage(arguments), Progress: func(tool.Event) {}}
}

// run returns the tool's text, or else the code of its failure.
func run(ctx context.Context, t *testing.T, subject *tool.Tool, call *tool.Call) string {
	t.Helper()
	if err := subject.Schema.Validate(call.Arguments); err != nil {
		t.Fatal(err)
	}
	result, err := subject.Run(ctx, call)
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return string(failure.Code())
	} else if err != nil {
		t.Fatal(err)
	}
	return result[0].Text
}

func TestConsult(t *testing.T) {
	three := []Member{{ID: "critic"}, {ID: "down"}, {ID: "poet"}}
	entry := func(agent string) string {
		return fmt.Sprintf(`{"agent":%q,"session_id":"mcp_ID","text":"why by %[1]s","assistant_msg_id":"msg_ID","failed":%t}`, agent, agent == "down")
	}
	session := regexp.MustCompile(`session \w+: turn `)
	ids, advice := regexp.MustCompile(`"(mcp|msg)_\w+"`), regexp.MustCompile(`\\n\\n\[failed\] MODEL_UNAVAILABLE[^"]*`)
	for _, tt := range []struct {
		name    string
		members []Member
		agents  string
		want    string
		started []string
	}{
		{"all, one of which fails", three, ``, "[" + entry("critic") + "," + entry("down") + "," + entry("poet") + "]", []string{"critic: started", "down: started", "poet: started"}},
		{"as asked, once each", three, `,"agents":["poet","critic","poet"]`, "[" + entry("poet") + "," + entry("critic") + "]", []string{"critic: started", "poet: started"}},
		{"an unknown one", three, `,"agents":["poet","nobody"]`, "NOT_FOUND", nil},
		{"main, not configured", three, `,"agents":["main"]`, "NOT_FOUND", nil},
		{"none configured", nil, ``, "NOT_FOUND", nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var (
					mu      sync.Mutex
					started []string
				)
				call, begun := newCall(t, `{"prompt":"why"`+tt.agents+`}`), time.Now()
				call.Progress = func(e tool.Event) {
					mu.Lock()
					defer mu.Unlock()
					started = append(started, session.ReplaceAllString(e.String(), ""))
				}
				subject, dir := newConsult(t, tt.members)
				got := run(t.Context(), t, subject, call)
				if got = advice.ReplaceAllString(ids.ReplaceAllString(got, `"${1}_ID"`), ""); got != tt.want {
					t.Errorf("got %s, want %s", got, tt.want)
				}
				if slices.Sort(started); !slices.Equal(started, tt.started) || time.Since(begun) > 2*time.Second {
					t.Errorf("progress %q, in %v", started, time.Since(begun))
				}
				for e, err := range audit.Read(dir, time.Time{}) {
					if err != nil || e.RequestID != call.Caller.RequestID {
						t.Errorf("a turn is not audited as the caller's: %+v, %v", e, err)
					}
				}
			})
		})
	}
}

func TestCancellingConsultStopsEveryTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		subject, _ := newConsult(t, []Member{{ID: "critic"}, {ID: "poet"}})
		got := run(ctx, t, subject, newCall(t, `{"prompt":"why"}`))
		if strings.Count(got, `"failed":true`) != 2 {
			t.Errorf("got %s", got)
		}
	})
}

func TestSessionNew(t *testing.T) {
	store := sessions.New(t.TempDir())
	defer store.Close()
	subject := sessionNew([]Member{{ID: "critic"}}, store.All())
	if got := run(t.Context(), t, subject, newCall(t, `{"agent":"nobody"}`)); got != "NOT_FOUND" {
		t.Errorf("an unknown agent: %s", got)
	}
	for i, tt := range []struct{ arguments, agent, title string }{
		{`{}`, "main", ""},
		{`{"agent":"main"}`, "main", ""},
		{`{"agent":"critic","title":"Plan\nin detail"}`, "critic", "Plan"},
	} {
		got := run(t.Context(), t, subject, newCall(t, tt.arguments))
		all, err := store.Sessions(t.Context(), 0)
		if err != nil || len(all) != i+1 {
			t.Fatalf("%s: got %s, and then %d sessions, %v", tt.arguments, got, len(all), err)
		}
		if s := all[0]; got != `{"session_id":"`+s.ID+`"}` || s.Agent != tt.agent || s.Title != tt.title || s.Source != "mcp" || s.Principal != principal {
			t.Errorf("%s: got %s, and stored %+v", tt.arguments, got, s)
		}
	}
}

func TestAgentsList(t *testing.T) {
	list := func(members ...Member) string { return run(t.Context(), t, agentsList(members), newCall(t, `{}`)) }
	if got := list(); got != `[]` {
		t.Errorf("with no agents: %s", got)
	}
	if got := list(Member{ID: "critic", Description: "Finds faults."}); got != `[{"id":"critic","description":"Finds faults."}]` {
		t.Errorf("got %s", got)
	}
	wordy := Member{ID: "wordy", Description: strings.Repeat("咖", 20_000)}
	if got := list(wordy, wordy, wordy); len(got) > tool.MaxText || strings.Count(got, "wordy") != 3 || !json.Valid([]byte(got)) {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestTurnsDoNotNest(t *testing.T) {
	for _, subject := range New(Options{}) {
		if subject.StartsTurns != (subject.Name != "agents_list") {
			t.Errorf("%s: StartsTurns is %t", subject.Name, subject.StartsTurns)
		}
	}
}
