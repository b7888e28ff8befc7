package sessions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/sessions"
)

func TestBranchSpansPagesAndLetsTheLoopUseTheStore(t *testing.T) {
	store := open(t, t.TempDir())
	id, _ := converse(t, store, "", "first", "ok")
	for i := range 39 {
		converse(t, store, id, fmt.Sprint(i), strings.Repeat("long ", i%10*5000))
	}
	depth := 120
	for m, err := range store.Branch(t.Context(), id) {
		check(t, err)
		if m.Depth != depth {
			t.Fatalf("got depth %d, want %d", m.Depth, depth)
		}
		depth--
		check(t, store.LoadOutputs(t.Context(), &m))
		if depth%40 == 0 {
			converse(t, store, id, "newer than the walk", "ok")
		}
	}
	if depth != 0 {
		t.Errorf("stopped at depth %d", depth)
	}
}

func TestBranchRewoundUnderTheReader(t *testing.T) {
	store := open(t, t.TempDir())
	id, first := converse(t, store, "", "first", "ok")
	for range 10 {
		converse(t, store, id, "more", "ok")
	}
	var last error
	for _, last = range store.Branch(t.Context(), id) {
		check(t, store.Rewind(t.Context(), id, first))
	}
	wantError(t, last, sessions.ErrNotFound)
}

// The model is a map from each message to the path that leads to it.
func TestTreeAgainstAModel(t *testing.T) {
	ctx, store := t.Context(), open(t, t.TempDir())
	rapid.Check(t, func(r *rapid.T) {
		id := sessions.NewSessionID()
		check(t, store.CreateSession(ctx, sessions.Session{ID: id}))
		var all, active []string
		paths := map[string][]string{}
		for range rapid.IntRange(1, 8).Draw(r, "operations") {
			if len(all) > 0 && rapid.Bool().Draw(r, "rewind") {
				target := rapid.SampledFrom(all).Draw(r, "target")
				check(t, store.Rewind(ctx, id, target))
				active = paths[target]
				continue
			}
			must(store.ContinueTurn(ctx, id, sessions.Message{Text: "needle"})).Close()
			added := branch(t, store, id)[0].ID
			active = append([]string{added}, active...)
			all, paths[added] = append(all, added), active
		}

		var walked, found []string
		for _, m := range branch(t, store, id) {
			walked = append(walked, m.ID)
		}
		for _, hit := range must(store.SearchSessions(ctx, "needle", 0)) {
			found = append(found, hit.MessageID)
		}
		sound := store.Check(ctx)
		check(t, store.DeleteSession(ctx, id))
		if !slices.Equal(walked, active) || !slices.Equal(found, active) || sound != nil {
			r.Fatalf("walked %v and found %v, want %v; check: %v", walked, found, active, sound)
		}
	})
}

func TestTranscriptBefore(t *testing.T) {
	store := open(t, t.TempDir())
	id, b := converse(t, store, "", "a", "b")
	_, abandoned := converse(t, store, id, "x", "y")
	check(t, store.Rewind(t.Context(), id, b))
	_, d := converse(t, store, id, "c", "d")

	for before, want := range map[string]string{"": "dcba", d: "cba", b: "a", abandoned: "message not found", "?": "message not found"} {
		got := ""
		for m, err := range store.TranscriptBefore(t.Context(), id, before) {
			if got += m.Text; err != nil {
				got += err.Error()
			}
		}
		if got != want {
			t.Errorf("before %q: got %q, want %q", before, got, want)
		}
	}
}
