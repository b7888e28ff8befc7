package sessions_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"openprogram.internal/sessions"
)

// Whether a merge erases what was dropped depends on the shape of the index,
// which differs from round to round.
func TestLongSessionsAreErasedFromAnyIndex(t *testing.T) {
	// The index stores a term without the prefix that it shares with the one before.
	const secret, tail = "vwkqzjxgbfp", "kqzjxgbfp"
	for seed := range uint64(3) {
		ctx, dir, rng := t.Context(), t.TempDir(), rand.New(rand.NewPCG(seed, 0))
		store, kept := open(t, dir), 0
		for round := range 6 {
			session, first := converse(t, store, "", secret, "first")
			var last string
			for range 1 + rng.IntN(3) {
				text := distinctWords(rng.IntN(2)*rng.IntN(20_000)) + strings.Repeat(secret+" ", 3000)
				_, last = converse(t, store, session, text, secret)
			}
			for range rng.IntN(2) * rng.IntN(3) {
				converse(t, store, "", "kept "+distinctWords(rng.IntN(9000)), "other")
				kept++
			}
			for _, head := range []string{first, last}[:rng.IntN(3)] {
				check(t, store.Rewind(ctx, session, head))
			}

			check(t, store.DeleteSession(ctx, session))

			if files := holders(dir, tail); files != nil {
				t.Fatalf("seed %d, round %d: the text is still in %v", seed, round, files)
			}
			if n := len(must(store.SearchSessions(ctx, "kept", 0))); n != kept {
				t.Fatalf("found %d of the %d other sessions", n, kept)
			}
		}
		check(t, store.Check(ctx))
	}
}

// Its 2.5 MiB of text are more than one purge may erase.
func TestAVeryLongSessionIsRewoundAndErased(t *testing.T) {
	const secret, tail = "vwkqzjxgbfp", "kqzjxgbfp"
	ctx, dir := t.Context(), t.TempDir()
	store := open(t, dir)
	converse(t, store, "", "kept", "other")
	session, first := converse(t, store, "", "opening", "first")
	var last string
	for range 20 {
		_, last = converse(t, store, session, strings.Repeat(secret+" ", 128<<10/len(secret)), "ok")
	}
	for _, step := range []struct {
		head  string
		found int
	}{{first, 0}, {last, 20}} {
		check(t, store.Rewind(ctx, session, step.head))
		if n := len(must(store.SearchSessions(ctx, secret, 0))); n != step.found {
			t.Fatalf("at %s the text is found in %d messages", step.head, n)
		}
	}
	check(t, store.DeleteSession(ctx, session))
	if files, kept := holders(dir, tail), must(store.SearchSessions(ctx, "kept", 0)); files != nil || len(kept) != 1 {
		t.Errorf("the text is still in %v, and %d other sessions are found", files, len(kept))
	}
	check(t, store.Check(ctx))
}

// An impatientContext ends once it has been asked so many times.
type impatientContext struct {
	context.Context
	asks int
}

func (c *impatientContext) Err() error {
	if c.asks--; c.asks < 0 {
		return context.Canceled
	}
	return nil
}

func TestInterruptedWorkLeavesAWholeSession(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := open(t, dir)
	session, first := converse(t, store, "", "zqxjkvbwpfg", "first")
	var last string
	for n := range 6 {
		_, last = converse(t, store, session, fmt.Sprint(n, strings.Repeat(" zqxjkvbwpfg", 15_000)), "ok")
	}
	// untilDone gives each attempt a little longer than the one before.
	untilDone := func(work func(context.Context) error) {
		lengths := map[int]bool{}
		for asks := 0; ; asks++ {
			err := work(&impatientContext{ctx, asks})
			if err == nil {
				break
			}
			wantError(t, err, context.Canceled)
			check(t, store.Check(ctx))
			lengths[len(branch(t, store, session))] = true
		}
		if len(lengths) < 2 {
			t.Error("the work was never interrupted part of the way")
		}
	}

	whole := transcript(t, store, session)
	untilDone(func(ctx context.Context) error { return store.Rewind(ctx, session, first) })
	untilDone(func(ctx context.Context) error { return store.Rewind(ctx, session, last) })
	if transcript(t, store, session) != whole {
		t.Error("the rewind was not undone")
	}
	untilDone(func(ctx context.Context) error { return store.DeleteSession(ctx, session) })
	check(t, store.Compact(ctx)) // The last attempt may have had no time to empty the log.
	if files := holders(dir, "xjkvbwpfg"); files != nil {
		t.Errorf("the text is still in %v", files)
	}
}

func TestTheLatestChangeIsFirstWhateverTheClockSaid(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := open(t, dir)
	old, answer := converse(t, store, "", "old", "ok")
	project := store.For("/project")
	for _, test := range []struct {
		id     string
		change func() error
	}{
		{"empty", func() error { return project.CreateSession(ctx, sessions.Session{ID: "empty"}) }},
		{old, func() error { return store.Rewind(ctx, old, answer) }},
		{"empty", func() error { converse(t, store, "empty", "a", "b"); return nil }},
		{"global", func() error { return store.CreateSession(ctx, sessions.Session{ID: "global"}) }},
	} {
		tamper(t, dir, "UPDATE sessions SET updated_at = updated_at + 3600000000")
		check(t, test.change())
		if got := must(project.Sessions(ctx, 1))[0].ID; got != test.id {
			t.Errorf("%s is first, not %s", got, test.id)
		}
	}
}
