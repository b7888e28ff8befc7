package sessions_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"openprogram.internal/sessions"
)

func TestMessageRoundTrip(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	turn := must(open(t, dir).StartTurn(ctx, sessions.Session{ID: "s"}, sessions.Message{Text: "look"}))
	defer turn.Close()
	long := "x" + strings.Repeat("é", 150)
	given := sessions.Message{
		Kind: sessions.Step, Text: "nul\x00 and \xff", Failure: "STEP_LIMIT", Withheld: true, Model: "local/qwen",
		Speaker: sessions.Speaker{Kind: "client", ID: "mcp/1", Tier: "paired"},
		Replay:  []byte(`{ "b":1,  "a":"<\u00e9>" }`),
		Usage:   sessions.Usage{Input: 1, Cached: 2, Output: 3},
		Window:  sessions.Window{Configured: 4, Tokens: 5, From: 6, WholeFrom: 7},
		Calls: []sessions.Call{
			{ID: "z", Name: "read", Arguments: []byte(`{"path": "a"}`), Output: sessions.Output{Text: long, Images: []sessions.Image{
				{MediaType: "image/png", Data: []byte{0, 1}}, {MediaType: "image/gif", Data: []byte{2}},
			}}},
			{ID: "a", Name: "grep", Arguments: []byte(`{}`), Failed: true, Output: sessions.Output{Text: "a\x00b"}},
			{ID: "m", Name: "quiet"},
		},
	}
	want := must(turn.Append(ctx, given))
	if s := (sessions.Summary{Head: long[:199], Bytes: 301, Images: 2}); want.Calls[0].Summary != s || want.Depth != 2 {
		t.Errorf("got depth %d and %+v, want 2 and %+v", want.Depth, want.Calls[0].Summary, s)
	}
	if given.Calls[0].Summary.Bytes != 0 {
		t.Error("Append changed the caller's calls")
	}

	other := open(t, dir)
	got := branch(t, other, "s")[0]
	if got.Calls[0].Output.Text != "" || got.Calls[0].Output.Images != nil {
		t.Error("Branch read an output")
	}
	check(t, other.LoadOutputs(ctx, &got))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOneTurnAtATime(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := open(t, dir)
	id, answer := converse(t, store, "", "a", "b")
	turn := must(store.ContinueTurn(ctx, id, sessions.Message{Text: "c"}))

	for _, s := range []*sessions.Store{store, open(t, dir)} {
		wantError(t, second(s.ContinueTurn(ctx, id, sessions.Message{Text: "refused"})), sessions.ErrBusy)
		wantError(t, s.Rewind(ctx, id, answer), sessions.ErrBusy)
		wantError(t, s.DeleteSession(ctx, id), sessions.ErrBusy)
		converse(t, s, "", "another session", "is free")
	}
	turn.Close()
	next := must(store.ContinueTurn(ctx, id, sessions.Message{Text: "d"}))
	defer next.Close()

	turn.Close()
	wantError(t, store.DeleteSession(ctx, id), sessions.ErrBusy)
	if second(turn.Append(ctx, sessions.Message{Kind: sessions.Answer, Text: "late"})) == nil {
		t.Error("a closed turn appended")
	}
	if second(next.Append(ctx, sessions.Message{Text: "kindless"})) == nil {
		t.Error("appended a message of no kind")
	}
	if got := transcript(t, store, id); got != "a b c d" {
		t.Errorf("got %q", got)
	}
}

func TestTurnsDoNotInterleaveWhenTheLockFileIsDeleted(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := open(t, dir)
	first := must(store.StartTurn(ctx, sessions.Session{ID: "s"}, sessions.Message{Text: "a"}))
	defer first.Close()
	check(t, os.Remove(filepath.Join(dir, "turns.lock")))
	converse(t, store, "s", "b", "c")
	wantError(t, second(first.Append(ctx, sessions.Message{Kind: sessions.Answer, Text: "late"})), sessions.ErrBusy)
}

func TestCancelledWorkStoresNothing(t *testing.T) {
	store := open(t, t.TempDir())
	turn := must(store.StartTurn(t.Context(), sessions.Session{ID: "s"}, sessions.Message{Text: "a"}))
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	wantError(t, second(turn.Append(ended, sessions.Message{Kind: sessions.Answer, Text: "late"})), context.Canceled)
	turn.Close()
	wantError(t, second(store.ContinueTurn(ended, "s", sessions.Message{Text: "late"})), context.Canceled)
	wantError(t, second(store.Sessions(ended, 0)), context.Canceled)
	converse(t, store, "s", "b", "c")
	if got := transcript(t, store, "s"); got != "a b c" {
		t.Errorf("got %q", got)
	}
}
