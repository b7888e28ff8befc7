package sessions_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"openprogram.internal/sessions"
)

// filled returns a state directory with a note and a session, and no store open.
func filled(t *testing.T) string {
	dir := t.TempDir()
	store := open(t, dir)
	addNote(t, store, "kept")
	converse(t, store, "", "a", "b")
	check(t, store.Close())
	return dir
}

func write(t *testing.T, store *sessions.Store) error {
	return second(store.AddNote(t.Context(), sessions.Note{Text: "more"}))
}

func TestDirectoryIsNeverCreatedAndOpeningIsRetried(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	store := open(t, dir)
	wantFault(t, write(t, store), sessions.Deleted)
	check(t, os.Mkdir(dir, 0o700))
	converse(t, store, "", "a", "b")

	var names []string
	for _, entry := range must(os.ReadDir(dir)) {
		if names = append(names, entry.Name()); must(entry.Info()).Mode() != 0o600 {
			t.Errorf("%s is not private", entry.Name())
		}
	}
	if want := []string{"state.db", "state.db-shm", "state.db-wal", "turns.lock"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestUnusableFileIsLeftAlone(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(t *testing.T, file string)
		want  string
	}{
		"garbage": {func(t *testing.T, file string) {
			check(t, os.WriteFile(file, bytes.Repeat([]byte("garbage "), 999), 0o600))
		}, sessions.Corrupt},
		"cut short": {func(t *testing.T, file string) { check(t, os.Truncate(file, 6000)) }, sessions.Corrupt},
		"another program's": {func(t *testing.T, file string) {
			check(t, os.Remove(file))
			tamper(t, filepath.Dir(file), "CREATE TABLE theirs (x)")
		}, sessions.Corrupt},
		"newer": {func(t *testing.T, file string) { tamper(t, filepath.Dir(file), "PRAGMA user_version = 99") }, sessions.NewerSchema},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filled(t)
			file := filepath.Join(dir, "state.db")
			test.spoil(t, file)
			before := must(os.ReadFile(file))

			store := open(t, dir)
			wantFault(t, write(t, store), test.want)
			wantFault(t, second(store.Sessions(t.Context(), 0)), test.want)
			check(t, store.Close())
			if !bytes.Equal(before, must(os.ReadFile(file))) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestFaultUnderARunningStore(t *testing.T) {
	remove := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { check(t, os.RemoveAll(filepath.Join(dir, name))) }
	}
	for name, test := range map[string]struct {
		spoil func(t *testing.T, dir string)
		want  string
	}{
		"directory deleted": {remove("."), sessions.Deleted},
		"database deleted":  {remove("state.db"), sessions.Deleted},
		"log deleted":       {remove("state.db-wal"), sessions.Deleted},
		"database replaced": {func(t *testing.T, dir string) {
			check(t, os.Rename(filepath.Join(filled(t), "state.db"), filepath.Join(dir, "state.db")))
		}, sessions.Deleted},
		"database emptied": {func(t *testing.T, dir string) { check(t, os.Truncate(filepath.Join(dir, "state.db"), 0)) }, sessions.Corrupt},
		"upgraded":         {func(t *testing.T, dir string) { tamper(t, dir, "PRAGMA user_version = 99") }, sessions.NewerSchema},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			store := open(t, dir)
			turn := must(store.StartTurn(t.Context(), sessions.Session{ID: "s"}, sessions.Message{Text: "a"}))
			defer turn.Close()
			test.spoil(t, dir)
			wantFault(t, second(turn.Append(t.Context(), sessions.Message{Kind: sessions.Answer})), test.want)
			wantFault(t, write(t, store), test.want)
			wantFault(t, second(store.Sessions(t.Context(), 0)), test.want)
		})
	}
}

func TestStaleStoreDoesNotHarmItsSuccessor(t *testing.T) {
	dir := t.TempDir()
	stale := open(t, dir)
	addNote(t, stale, "old")
	check(t, os.Remove(filepath.Join(dir, "state.db")))
	addNote(t, open(t, dir), "new")
	check(t, stale.Close())
	if notes := must(open(t, dir).Notes(t.Context(), sessions.NoteFilter{})); len(notes) != 1 || notes[0].Text != "new" {
		t.Errorf("got %v", notes)
	}
}

func TestCheckFindsDamageAndStopsWrites(t *testing.T) {
	for name, script := range map[string]string{
		"index pages":    "UPDATE note_index_content SET c0 = 'other'",
		"unindexed note": "DELETE FROM note_index",
		"lost output":    "DELETE FROM outputs",
		"wrong head":     "UPDATE sessions SET head = 1",
		"broken chain":   "UPDATE messages SET parent = 0",
		"orphans":        "DELETE FROM sessions",
	} {
		t.Run(name, func(t *testing.T) {
			dir := filled(t)
			store := open(t, dir)
			check(t, store.Check(t.Context()))
			tamper(t, dir, script)
			wantFault(t, store.Check(t.Context()), sessions.Corrupt)
			wantFault(t, write(t, store), sessions.Corrupt)
		})
	}
}

func TestBackup(t *testing.T) {
	ctx, dir, target := t.Context(), filled(t), t.TempDir()
	store, file := open(t, dir), filepath.Join(target, "state.db")
	addNote(t, store, "only in the log")
	check(t, store.Backup(ctx, file))
	addNote(t, store, "too late")
	wantError(t, store.Backup(ctx, file), fs.ErrExist)
	tamper(t, dir, "PRAGMA user_version = 99")
	wantFault(t, store.Backup(ctx, file+".2"), sessions.NewerSchema)
	if entries := must(os.ReadDir(target)); len(entries) != 1 || must(entries[0].Info()).Mode() != 0o600 {
		t.Errorf("got %v, want one private file", entries)
	}

	restored := open(t, target)
	check(t, restored.Check(ctx))
	if notes := must(restored.SearchNotes(ctx, "kept log late", sessions.NoteFilter{})); len(notes) != 2 {
		t.Errorf("got %v", notes)
	}
	check(t, write(t, restored))
}
