package sessions_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"openprogram.internal/sessions"
)

func TestNoteRoundTrip(t *testing.T) {
	store := open(t, t.TempDir())
	added := must(store.AddNote(t.Context(), sessions.Note{
		Text: "a\x00b", Tags: []string{"x y", "", "n\x00l", "\xff"}, SpeakerID: "mcp/1", Trusted: true,
	}))
	want := sessions.Note{
		ID: "note_1", Text: "a\x00b", Tags: []string{"x y", "n\x00l", "\uFFFD"}, SpeakerID: "mcp/1", Trusted: true, CreatedAt: added.CreatedAt,
	}
	if got := must(store.Note(t.Context(), added.ID)); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(added, want) {
		t.Errorf("added %+v and read %+v, want %+v", added, got, want)
	}
}

func TestNoteLimits(t *testing.T) {
	store := open(t, t.TempDir())
	full := strings.Repeat("x", 64<<10)
	addNote(t, store, full)
	wantError(t, second(store.AddNote(t.Context(), sessions.Note{Text: full + "x"})), sessions.ErrTooLarge)
	wantError(t, second(store.AddNote(t.Context(), sessions.Note{Text: full, Tags: []string{"x"}})), sessions.ErrTooLarge)
	wantError(t, second(store.AddNote(t.Context(), sessions.Note{Text: " \n"})), sessions.ErrBlank)
}

func TestTrust(t *testing.T) {
	ctx, store := t.Context(), open(t, t.TempDir())
	old, mid, recent := addNote(t, store, "tea one"), addNote(t, store, "tea two"), addNote(t, store, "tea three")
	want := func(filter sessions.NoteFilter, notes ...sessions.Note) {
		t.Helper()
		for _, got := range [][]sessions.Note{must(store.Notes(ctx, filter)), must(store.SearchNotes(ctx, "tea", filter))} {
			if !reflect.DeepEqual(got, notes) {
				t.Errorf("%+v: got %v, want %v", filter, got, notes)
			}
		}
	}
	trusted := sessions.NoteFilter{TrustedOnly: true}
	want(trusted)
	want(sessions.NoteFilter{Limit: 2}, recent, mid)
	for _, n := range []*sessions.Note{&recent, &old, &old} {
		check(t, store.PromoteNote(ctx, n.ID))
		n.Trusted = true
	}
	want(trusted, recent, old)
	check(t, store.ForgetNote(ctx, recent.ID))
	want(trusted, old)
	want(sessions.NoteFilter{}, mid, old)
	check(t, store.Check(ctx))
}

func TestIDsAreNeverReused(t *testing.T) {
	store := open(t, t.TempDir())
	note := addNote(t, store, "a")
	session, answer := converse(t, store, "", "a", "b")
	check(t, store.ForgetNote(t.Context(), note.ID))
	check(t, store.DeleteSession(t.Context(), session))
	if _, again := converse(t, store, "", "a", "b"); again == answer || addNote(t, store, "a").ID == note.ID {
		t.Error("an id was used twice")
	}
}

func TestErasedTextLeavesTheFiles(t *testing.T) {
	for name, words := range map[string]int{"short": 0, "long": 5000} {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			store := open(t, dir)
			// The index stores a term without the prefix that it shares with
			// the one before, so this looks for the tail.
			const secret, tail = "zqxjkvbwpfg", "xjkvbwpfg"
			text := secret + " " + distinctWords(words)
			note := addNote(t, store, text, secret)
			check(t, store.PromoteNote(ctx, note.ID))
			session, _ := converse(t, store, "", text, secret)
			for i := range 70 { // enough for the index to merge, and free, its pages
				must(store.StartTurn(ctx, sessions.Session{ID: fmt.Sprint(i)}, sessions.Message{Text: "kept"})).Close()
				addNote(t, store, "kept")
			}
			if holders(dir, tail) == nil {
				t.Fatal("the text is not in the files to begin with")
			}

			check(t, store.ForgetNote(ctx, note.ID))
			check(t, store.DeleteSession(ctx, session))
			if files := holders(dir, tail); files != nil {
				t.Errorf("the text is still in %v", files)
			}
			if must(store.SearchNotes(ctx, secret, sessions.NoteFilter{})) != nil || must(store.SearchSessions(ctx, secret, 0)) != nil {
				t.Error("the text is still found")
			}
			if n := len(must(store.SearchSessions(ctx, "kept", 0))); n != 70 {
				t.Errorf("found %d of the 70 other sessions", n)
			}
			check(t, store.Check(ctx))
		})
	}
}

func distinctWords(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, "w%d ", i)
	}
	return string(text)
}

func holders(dir, text string) (names []string) {
	for _, entry := range must(os.ReadDir(dir)) {
		if bytes.Contains(must(os.ReadFile(filepath.Join(dir, entry.Name()))), []byte(text)) {
			names = append(names, entry.Name())
		}
	}
	return names
}
