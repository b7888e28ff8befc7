package sessions_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/sessions"
)

func TestTitle(t *testing.T) {
	for prompt, want := range map[string]string{
		"":                               "",
		"Review this\nplease":            "Review this",
		"\r\n \t\n  second line \r\nend": "second line",
		strings.Repeat("é", 51):          strings.Repeat("é", 50),
		strings.Repeat("a", 49) + " b":   strings.Repeat("a", 49),
	} {
		if got := sessions.Title(prompt); got != want {
			t.Errorf("Title(%q) = %q, want %q", prompt, got, want)
		}
	}
}

func TestNewSessionID(t *testing.T) {
	id := sessions.NewSessionID()
	if !regexp.MustCompile(`^mcp_[0-9a-f]{32}$`).MatchString(id) || id == sessions.NewSessionID() {
		t.Errorf("got %q, want a fresh mcp_<32 hex>", id)
	}
}

func TestSessionsAreListedByLastUpdate(t *testing.T) {
	store := open(t, t.TempDir())
	for _, id := range []string{"a", "b", "c"} {
		check(t, store.CreateSession(t.Context(), sessions.Session{ID: id}))
	}
	converse(t, store, "a", "hello", "hi")
	for limit, want := range map[int][]string{0: {"a", "c", "b"}, -1: {"a", "c", "b"}, 2: {"a", "c"}} {
		var got []string
		for _, s := range must(store.Sessions(t.Context(), limit)) {
			got = append(got, s.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("limit %d: got %v, want %v", limit, got, want)
		}
	}
}

func TestSessionKeepsItsAgentAndFirstTitle(t *testing.T) {
	store := open(t, t.TempDir())
	want := sessions.Session{ID: "a", Agent: "critic", Source: "mcp", Principal: "owner/install/1"}
	check(t, store.CreateSession(t.Context(), want))
	converse(t, store, "a", "first\nmore", "1")
	converse(t, store, "a", "second", "2")
	for _, id := range []string{"a", ""} {
		if store.CreateSession(t.Context(), sessions.Session{ID: id}) == nil {
			t.Errorf("created a session with the id %q", id)
		}
	}

	got := must(store.Session(t.Context(), "a"))
	want.Title, want.CreatedAt, want.UpdatedAt = "first", got.CreatedAt, branch(t, store, "a")[0].CreatedAt
	if got != want || !got.CreatedAt.Before(got.UpdatedAt) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUnknownIDs(t *testing.T) {
	ctx, store := t.Context(), open(t, t.TempDir())
	id, _ := converse(t, store, "", "a", "b")
	_, foreign := converse(t, store, "", "c", "d")
	addNote(t, store, "the first note")
	var walked error
	for _, err := range store.Branch(ctx, "nope") {
		walked = err
	}
	for name, err := range map[string]error{
		"Session":                    second(store.Session(ctx, "nope")),
		"TranscriptTail":             third(store.TranscriptTail(ctx, "nope", 1)),
		"ContinueTurn":               second(store.ContinueTurn(ctx, "nope", sessions.Message{Text: "x"})),
		"Branch":                     walked,
		"DeleteSession":              store.DeleteSession(ctx, "nope"),
		"Rewind to another's answer": store.Rewind(ctx, id, foreign),
		"Note without its prefix":    second(store.Note(ctx, "1")),
		"Note with a leading zero":   second(store.Note(ctx, "note_01")),
		"PromoteNote":                store.PromoteNote(ctx, "note_2"),
		"ForgetNote":                 store.ForgetNote(ctx, "msg_1"),
	} {
		t.Run(name, func(t *testing.T) { wantError(t, err, sessions.ErrNotFound) })
	}
	if n := len(must(store.Sessions(ctx, 0))); n != 2 {
		t.Errorf("got %d sessions, want 2", n)
	}
}
