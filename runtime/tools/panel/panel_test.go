package panel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const principal = "owner/install/0123456789abcdef"

// slowTurns take a second, or two for "critic". Those of "down" fail.
type slowTurns struct{}

func (slowTurns) RunTurn(ctx context.Context, caller tool.Caller, agent, prompt string, progress func(string)) Answer {
	progress("started")
	wait := time.Second
	if agent == "critic" {
		wait *= 2
	}
	select {
	case <-ctx.Done():
		return Answer{Agent: agent, Failed: true}
	case <-time.After(wait):
		return Answer{Agent: agent, SessionID: "s", Text: prompt + " for " + caller.RequestID, MessageID: "m", Failed: agent == "down"}
	}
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
		return fmt.Sprintf(`{"agent":%q,"session_id":"s","text":"why for 7","assistant_msg_id":"m","failed":%t}`, agent, agent == "down")
	}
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
					started = append(started, e.String())
				}
				if got := run(t.Context(), t, Tools(tt.members, nil, slowTurns{})[2], call); got != tt.want {
					t.Errorf("got %s, want %s", got, tt.want)
				}
				if slices.Sort(started); !slices.Equal(started, tt.started) || time.Since(begun) > 2*time.Second {
					t.Errorf("progress %q, in %v", started, time.Since(begun))
				}
			})
		})
	}
}

func TestCancellingConsultStopsEveryTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		got := run(ctx, t, Tools([]Member{{ID: "critic"}, {ID: "poet"}}, nil, slowTurns{})[2], newCall(t, `{"prompt":"why"}`))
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
	for _, subject := range Tools(nil, nil, nil) {
		if subject.StartsTurns != (subject.Name != "agents_list") {
			t.Errorf("%s: StartsTurns is %t", subject.Name, subject.StartsTurns)
		}
	}
}
