package sessions_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"openprogram.internal/sessions"
)

func withFile(text string) sessions.Message {
	return sessions.Message{Text: text, Calls: []sessions.Call{{Name: "plan.md", Arguments: []byte("{}")}}}
}

// A short session leaves the global index in place, and a long one by a purge.
func TestAnAdoptedSessionIsFoundRewoundAndErased(t *testing.T) {
	const secret, tail = "vwkqzjxgbfp", "kqzjxgbfp"
	for _, words := range []int{1, 5000} {
		t.Run(fmt.Sprint(words), func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			store := open(t, dir)
			wantHits := func(project, query string, want int) {
				t.Helper()
				if got := len(must(store.For(project).SearchSessions(ctx, query, 0))); got != want {
					t.Errorf("from %q, %q has %d hits, want %d", project, query, got, want)
				}
				check(t, store.Check(ctx))
			}
			converse(t, store, "", "kept", "other")
			id, first := converse(t, store, "", strings.Repeat(secret+" ", words), "first")
			_, abandoned := converse(t, store, id, "abandoned", "ok")
			check(t, store.Rewind(ctx, id, first))
			converse(t, store, id, secret, "still in the backlog")

			must(store.For("/a").ContinueTurn(ctx, id, withFile(secret))).Close()
			wantHits("/a", secret, 3)
			wantHits("/a", "abandoned", 0)
			wantHits("/b", secret, 0)
			wantHits("/b", "kept", 1)

			check(t, store.Rewind(ctx, id, abandoned))
			wantHits("/a", "abandoned", 1)
			wantHits("", "abandoned", 0)

			check(t, store.DeleteSession(ctx, id))
			if files := holders(dir, tail); files != nil {
				t.Errorf("the text is still in %v", files)
			}
		})
	}
}

func TestAnInterruptedPromptIsNeverLeftGlobal(t *testing.T) {
	ctx, store := t.Context(), open(t, t.TempDir())
	id, _ := converse(t, store, "", "old", "ok")
	for asks := 0; ; asks++ {
		turn, err := store.For("/a").ContinueTurn(&impatientContext{ctx, asks}, id, withFile("new"))
		want := "old ok in "
		if err == nil {
			turn.Close()
			want = "old ok new in /a"
		}
		if got := transcript(t, store, id) + " in " + must(store.Session(ctx, id)).Project; got != want {
			t.Fatalf("after %v: got %q, want %q", err, got, want)
		}
		check(t, store.Check(ctx))
		if err == nil {
			return
		}
	}
}

func TestOneOfTwoProjectsAdoptsASession(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := open(t, dir)
	views := []*sessions.View{open(t, dir).For("/a"), open(t, dir).For("/b")}
	for range 20 {
		id, _ := converse(t, store, "", "old", "ok")
		var race sync.WaitGroup
		for _, view := range views {
			race.Go(func() {
				turn, err := view.ContinueTurn(ctx, id, withFile(view.Project()))
				if err == nil {
					turn.Close()
				} else if !errors.Is(err, sessions.ErrNotFound) && !errors.Is(err, sessions.ErrBusy) {
					t.Error(err)
				}
			})
		}
		race.Wait()
		if got, project := transcript(t, store, id), must(store.Session(ctx, id)).Project; got != "old ok "+project {
			t.Fatalf("the session of %q holds %q", project, got)
		}
	}
	// SQLite's check fails on a connection whose cached index another has changed.
	check(t, open(t, dir).Check(ctx))
}
