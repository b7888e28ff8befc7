package reliability

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
	"openprogram.internal/testscripts/internal/programs"
)

func TestLimitOnCallsAndTurns(t *testing.T) {
	t.Parallel()
	const maxTurns, maxCalls = 64, 256
	var stalls feed.Feed[*fakemodel.Request]
	s := newSite(t, recordStalls(&stalls))
	client := s.Connect(host.Options{})
	var calls []*host.Call
	for n := range maxTurns {
		calls = append(calls, client.Go("prompt_send", host.Prompt{Prompt: fmt.Sprint("stall ", n)}))
	}
	must(t, awaitStalls(&stalls, maxTurns))
	_, err := s.ask(client, "", "one turn more")
	expectError(t, "one turn more", err, "limit is 64")
	sessions, err := decode[[]struct{ ID string }](client.Call("sessions_list", nil))
	must(t, err)

	for len(calls) < maxCalls {
		calls = append(calls, client.Go("tool_call", host.ToolCall{Name: "sleep"}))
	}
	expectError(t, "one call more", s.addNote(client, "refused"), "limit is 256")
	must(t, client.Session.Ping(t.Context(), nil))
	verdict, err := decode[struct{ Cancelled bool }](client.Call("prompt_cancel", host.Session{SessionID: sessions[0].ID}))
	if err != nil || !verdict.Cancelled || len(sessions) != maxTurns {
		t.Errorf("prompt_cancel on one of %d sessions: %+v, %v", len(sessions), verdict, err)
	}

	for _, call := range calls {
		must(t, call.Cancel())
	}
	for _, call := range calls {
		response, err := call.Response()
		must(t, err)
		expectError(t, "request "+call.ID, errorIn(response), "Request cancelled")
	}
	expectPeakWithin(t, client.Conn, 128)
	s.expectRecovery(client, sessions[0].ID)
}

func TestLimitOnNotes(t *testing.T) {
	t.Parallel()
	s := newSite(t, obey)
	client := s.Connect(host.Options{})
	largest := strings.Repeat("word", 64<<10/4)

	must(t, s.addNote(client, largest))
	expectError(t, "one byte more", s.addNote(client, largest+"s"), "[failed] TOO_LARGE", "64 KiB")

	got, err := decode[note](client.RuntimeTool("memory_get", arguments{ID: s.ledger.notes.All()[0].ID}))
	if err != nil || got.Text != largest || len(s.notes()) != 1 {
		t.Errorf("want just the first note, whole; read %d bytes, %v", len(got.Text), err)
	}
	expectPeakWithin(t, client.Conn, 64)
}

func TestLimitOnBuiltInText(t *testing.T) {
	t.Parallel()
	s := newSite(t, obey)
	client := s.Connect(host.Options{})
	// Characters of three bytes, and ones that JSON makes longer.
	text := func(bytes int) string { return strings.Repeat(`needle "咖啡" `, bytes/16) }
	s.write("line", []byte(text(size(16, 50)*mib)))
	s.write("lines", []byte(strings.Repeat(text(100)+"\n", 5000)))
	must(t, os.Mkdir(filepath.Join(s.Dir, "many"), 0o700))
	for n := range 300 {
		s.write(fmt.Sprint("many/", n, strings.Repeat("咖", 60)), nil)
	}
	var session string
	for n := range 10 {
		must(t, s.addNote(client, fmt.Sprint(n, text(60_000))))
		var err error
		session, err = s.ask(client, session, fmt.Sprint(n, text(5000)))
		must(t, err)
	}

	for _, test := range []struct {
		tool   string
		args   arguments
		isJSON bool
		rest   string // how it says to get the rest
	}{
		{"shared_read", arguments{Path: "home/line"}, false, "cut"},
		{"shared_read", arguments{Path: "home/lines", Limit: 5000}, false, "offset"},
		{"shared_grep", arguments{Pattern: "needle"}, false, "arrow"},
		{"shared_list", arguments{Path: "home/many"}, false, "glob"},
		{"memory_search", arguments{Query: "needle", Limit: 100}, true, "memory_get"},
		{"session_read", arguments{SessionID: session}, true, `"more":true`},
	} {
		got, err := textOf(client.RuntimeTool(test.tool, test.args))
		must(t, err)
		broken := strings.ContainsRune(got, utf8.RuneError) || test.isJSON && !json.Valid([]byte(got))
		if len(got) > 40_000 || broken || !strings.Contains(got, test.rest) {
			t.Errorf("%s %+v gave %d bytes, which end: %s", test.tool, test.args, len(got), got[max(len(got)-200, 0):])
		}
	}
	expectPeakWithin(t, client.Conn, 64)
}

func TestLimitOnResultsAndImages(t *testing.T) {
	t.Parallel()
	const limit = 4 * mib
	s := newSite(t, obey)
	s.WriteConfig(`{
		"mcp_server": {"exposed_tools": ["shared_read", "cat", "yes", "up__read_file", "endless__any"]},
		"shared": {"home": "~"},
		"commands": {"cat": {"capability": "reply", "argv": ["cat", "{file}"]}, "yes": {"capability": "reply", "argv": ["yes"]}},
		"upstreams": {
			"up": {"command": "test-upstream", "capabilities": {"read_file": "reply"}},
			"endless": {"command": "sh", "args": ["-c", "printf '{\"x\":\"'; yes xxxxxxxxxxxxxxx | tr -d '\\n'"]},
		},
		"permission_rules": {"allow": ["cat", "yes", "up__read_file"]},
	}`)
	client := s.Connect(host.Options{Untapped: true})
	text := func(bytes int) string { return s.write("text", []byte(strings.Repeat("x", bytes))) }
	for tool, file := range map[string]func(bytes int) arguments{
		"cat":           func(bytes int) arguments { return arguments{File: text(bytes)} },
		"up__read_file": func(bytes int) arguments { return arguments{Path: text(bytes)} },
		"shared_read": func(bytes int) arguments {
			return arguments{Path: s.write("image.png", append(programs.PNG(), make([]byte, bytes)...)[:bytes])}
		},
	} {
		result, err := client.RuntimeTool(tool, file(limit))
		must(t, err)
		if whole := len(result.Text) == limit || len(result.Images) == 1 && len(result.Images[0].Data) == limit; !whole {
			t.Errorf("%s at the limit: got %.200s", tool, result.Text)
		}
		_, err = textOf(client.RuntimeTool(tool, file(limit+1)))
		expectError(t, tool+" past the limit", err, "[failed] TOO_LARGE", "4 MiB")
	}

	_, err := textOf(client.RuntimeTool("yes", nil))
	expectError(t, "a command without end", err, "[failed] TOO_LARGE", "4 MiB")
	_, err = textOf(client.RuntimeTool("endless__any", nil))
	expectError(t, "an upstream's line without end", err, "[failed] UNAVAILABLE")
	expectPeakWithin(t, client.Conn, 256)
}

func TestLimitOnModelResponses(t *testing.T) {
	t.Parallel()
	apis := []fakemodel.API{fakemodel.Responses, fakemodel.Chat, fakemodel.Anthropic}
	if build.Race() {
		apis = apis[:1] // each takes ten times as long, and memory is not measured
	}
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) {
			s := newSite(t, obey)
			s.useAPI(api)
			client := s.Connect(host.Options{Untapped: true})

			answer, err := client.Ask("", "flood")
			must(t, err)

			if end := answer.Text[max(len(answer.Text)-200, 0):]; !answer.Failed || !strings.Contains(end, "limit of 16 MiB") {
				t.Errorf("the answer ends: %s", end)
			}
			_, err = s.ask(client, answer.SessionID, "say more")
			must(t, err)
			expectPeakWithin(t, client.Conn, 384)
		})
	}
}
