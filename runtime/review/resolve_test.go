package review

import (
	"testing"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

func TestResolve(t *testing.T) {
	configured := []agent.Agent{{ID: "critic"}, {ID: "poet"}}
	src := sessions.Paths{"src"}
	last := sessions.Flags{
		Focus: "Locks.", Effort: "low", Agents: []string{"critic"},
		Subject: sessions.Subject{Paths: src, Base: "HEAD~1", Head: "topic", Staged: true, Pinned: "abc"},
	}
	for _, tt := range []struct {
		name   string
		req    Request
		change func(*sessions.Flags)
	}{
		{"all is remembered", Request{}, func(*sessions.Flags) {}},
		{"the same base stays pinned", Request{Base: "HEAD~1"}, func(*sessions.Flags) {}},
		{"another base drops the head and the pin", Request{Base: "main"}, func(r *sessions.Flags) {
			r.Subject = sessions.Subject{Paths: src, Base: "main", Staged: true}
		}},
		{"the branch", Request{Branch: new(true)}, func(r *sessions.Flags) { r.Subject = sessions.Subject{Paths: src, Branch: true} }},
		{"one commit", Request{Commit: "v1"}, func(r *sessions.Flags) { r.Subject = sessions.Subject{Paths: src, Commit: "v1"} }},
		{"exclusions", Request{Exclude: []string{"*.md"}}, func(r *sessions.Flags) { r.Subject.Exclude = []string{"*.md"} }},
		{"another head", Request{Head: "fix"}, func(r *sessions.Flags) { r.Subject.Head = "fix" }},
		{"staged is turned off", Request{Staged: new(false)}, func(r *sessions.Flags) { r.Subject.Staged = false }},
		{"focus and effort", Request{Focus: "Races.", Effort: "high"}, func(r *sessions.Flags) { r.Focus, r.Effort = "Races.", "high" }},
		{"each agent once", Request{Agents: []string{"poet", "main", "poet"}}, func(r *sessions.Flags) { r.Agents = []string{"poet", "main"} }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := last
			tt.change(&want)
			got, err := resolve(last, tt.req, configured)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, got, want)
		})
	}

	first, err := resolve(sessions.Flags{}, Request{}, nil)
	if equal(t, first, sessions.Flags{Agents: []string{"main"}}); err != nil {
		t.Error(err)
	}
	if _, err := resolve(last, Request{}, nil); err == nil {
		t.Error("an agent that has left the config was kept")
	}
}

func TestPin(t *testing.T) {
	span := checkout.Span{Comparison: git.Comparison{From: "now"}}
	for _, tt := range []struct {
		subject sessions.Subject
		want    string
	}{
		{sessions.Subject{}, "now"},
		{sessions.Subject{Base: "HEAD~2"}, "now"},
		{sessions.Subject{Base: "HEAD~2", Pinned: "earlier"}, "earlier"},
		{sessions.Subject{Base: "main"}, ""},
		{sessions.Subject{Base: "HEAD~2..HEAD"}, ""},
		{sessions.Subject{Branch: true}, ""},
		{sessions.Subject{Commit: "HEAD"}, ""},
	} {
		equal(t, pin(tt.subject, span).Pinned, tt.want)
	}
}
