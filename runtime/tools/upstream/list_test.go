package upstream

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/authority"
)

func TestOnlyTheOwnerGrants(t *testing.T) {
	f := newFixture(t, "older", Spec{
		Capabilities: map[string]authority.Capability{"echo": authority.Reply},
		PathArgs:     []string{"file"},
		ToolPathArgs: map[string][]string{"echo": {}},
	})
	// All of the peer's tools claim to be read-only.
	if got := f.find("verbatim"); got.Capability != authority.ProcessExec || !got.External || !slices.Equal(got.PathArgs, []string{"file"}) {
		t.Errorf("unlabelled tool = %+v", got)
	}
	if got := f.find("echo"); got.Capability != authority.Reply || !got.External || !reflect.DeepEqual(got.PathArgs, []string{}) {
		t.Errorf("labelled tool = %+v", got)
	}
}

func TestEveryPageIsReadOnce(t *testing.T) {
	f := newFixture(t, "counted", Spec{})
	for range 10 {
		if tools := must(f.Tools(t.Context())); len(tools) != 17 {
			t.Fatalf("%d tools", len(tools))
		}
	}
	f.Close()
	if events := f.life.End(); strings.Count(strings.Join(events, " "), "listed") != 5 {
		t.Errorf("for 5 pages, events = %q", events)
	}
}

func TestListFollowsChanges(t *testing.T) {
	underBothRevisions(t, func(t *testing.T, f *fixture) {
		if f.find("grown") != nil {
			t.Fatal("the tool is there too early")
		}
		f.run("grow", `{}`).text(t)
		eventually(t, "the new tool is listed", func() bool { return f.find("grown") != nil })
		if got := f.run("grown", `{}`).text(t); got != "done" {
			t.Errorf("got %q", got)
		}
	})
}

func TestFailedRefreshKeepsTheOldList(t *testing.T) {
	f := newFixture(t, "older", Spec{})
	pid := f.run("pid", `{}`).text(t)
	f.run("stop_listing", `{}`).text(t)
	eventually(t, "the refresh fails", func() bool { return f.find("pid") != nil && strings.Contains(f.log.String(), "no list today") })
	if f.run("pid", `{}`).text(t) != pid {
		t.Error("the upstream was restarted")
	}
}

func TestUnusableToolsAreLeftOut(t *testing.T) {
	f := newFixture(t, "older", Spec{Env: map[string]string{"PEER_LIST": `{"tools":[
		{"name":"good","description":"first","inputSchema":{"type":"object"}},
		{"name":"good","description":"second","inputSchema":{"type":"object"}},
		{"name":"two words","inputSchema":{"type":"object"}},
		{"name":"","inputSchema":{"type":"object"}},
		{"name":"list","inputSchema":{"type":"array"}},
		{"name":"circle","inputSchema":{"type":"object","$ref":"#"}}]}`}})
	if tools := must(f.Tools(t.Context())); len(tools) != 1 || tools[0].Description != "first" {
		t.Errorf("tools = %+v", tools)
	}
	if log := f.log.String(); strings.Count(log, "is left out") != 5 || !strings.Contains(log, "tool=circle") {
		t.Errorf("log = %s", log)
	}
}

func TestUnusualToolsAreKept(t *testing.T) {
	f := newFixture(t, "older", Spec{Env: map[string]string{"PEER_LIST": `{"tools":[
		{"name":"admin/list","inputSchema":{}},
		{"name":"db:query"},
		{"name":"lookahead","inputSchema":{"type":"object","properties":{"a":{"pattern":"^(?!x)"}}}}]}`}})
	if tools := must(f.Tools(t.Context())); len(tools) != 3 {
		t.Errorf("%d tools; log = %s", len(tools), f.log.String())
	}
}

func TestEndlessListIsRefused(t *testing.T) {
	t.Parallel()
	for page, want := range map[string]string{
		`{"tools":[],"nextCursor":"more"}`:                                           "1000 pages",
		`{"tools":[` + strings.Repeat(`{"name":"a"},`, 99) + `{}],"nextCursor":"a"}`: "1000 tools",
	} {
		f := newFixture(t, "older", Spec{Env: map[string]string{"PEER_LIST": page}})
		if _, err := f.Tools(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
