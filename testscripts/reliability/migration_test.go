package reliability

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/host"
)

// grow adds 100,000 notes, and as many messages in 1,000 sessions, to a database
// of schema 1. Their terms are words that stemming leaves alone.
const grow = `
CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (VALUES (1000) UNION ALL SELECT i + 1 FROM n WHERE i < 100999) SELECT i FROM n;
INSERT INTO notes SELECT i, i % 2, i, 'owner', x'', 'old note ' || i FROM n;
INSERT INTO note_index (rowid, terms) SELECT key, text FROM notes WHERE key >= 1000;
INSERT INTO trusted_note_index (rowid, terms) SELECT key, text FROM notes WHERE key >= 1000 AND trusted;
INSERT INTO sessions SELECT i / 100 + 100, 'old_' || i, i + 99, i, i, 'main', 'mcp', '', 'old' FROM n WHERE i % 100 = 0;
INSERT INTO messages SELECT i, i / 100 + 100, iif(i % 100, i - 1, 0), 1, i % 100 + 1, iif(i % 2, 'answer', 'prompt'), i, '', '', '',
	0, '', 0, 'chat/small', i % 2 * 100, 0, i % 2 * 10, 0, 0, 0, 0, 'old text ' || i, x'' FROM n;
INSERT INTO message_index (rowid, terms) SELECT key, text FROM messages
	WHERE key > (SELECT coalesce(max(rowid), 0) FROM message_index) AND active AND kind <> 'step';`

// totals changes if a row is lost, or its text is.
const totals = `SELECT (SELECT count(*) || ' notes of ' || sum(length(text) + trusted) FROM notes) || ', ' ||
	(SELECT count(*) || ' messages of ' || sum(length(text) + parent) FROM messages) || ', ' || (SELECT count(*) FROM sessions)`

func TestLargeMigrationSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := &site{Home: host.At(t, build.Dir(t), t.TempDir()), t: t}
	must(t, os.CopyFS(s.StateDir(), os.DirFS("testdata/schema-1/state")))
	s.setModes(0o700, 0o600)
	s.furnish()
	conn, err := sqlite.OpenConn(s.state("state.db"), sqlite.OpenReadWrite)
	must(t, err)
	must(t, errors.Join(sqlitex.ExecuteScript(conn, grow, nil), conn.Close()))
	before := s.queryText(totals)

	// A migration of this size writes to the log long before it commits.
	migrating := s.Command("mcp-serve", "sessions", "list")
	must(t, migrating.Start())
	defer func() { _ = migrating.Process.Kill() }() // It may be dead already.
	s.awaitDatabaseWrite()
	must(t, migrating.Process.Signal(syscall.SIGSTOP))

	// It now holds every lock for good, so a handshake that needed one would hang.
	client := s.Connect(host.Options{})
	must(t, migrating.Process.Kill())
	_ = migrating.Wait() // It reports the kill.
	if version := s.queryText("PRAGMA user_version"); version != "1" || s.queryText(totals) != before {
		t.Fatalf("after the kill, schema %s has %s; want schema 1 with %s", version, s.queryText(totals), before)
	}

	began := time.Now()
	list[[]note](s, "memory", "list", "--limit", "1")
	t.Logf("the migration took %v", time.Since(began).Round(time.Millisecond))
	if after := s.queryText(totals); after != before {
		t.Errorf("got %s, want %s", after, before)
	}
	for _, key := range []string{"1000", "100999"} {
		notes, hits := list[[]note](s, "memory", "search", key), list[[]struct{ Snippet string }](s, "sessions", "search", key)
		if len(notes) == 0 || notes[0].Text != "old note "+key || len(hits) == 0 || hits[0].Snippet != "old text "+key {
			t.Errorf("a search for %s found %v and %v", key, notes, hits)
		}
	}
	s.expectSearchesToWork(client)
	must(t, stop(client.Conn))
	s.verifyIntegrity()
}

// awaitDatabaseWrite returns once SQLite's log has something in it.
func (s *site) awaitDatabaseWrite() {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if info, err := os.Stat(s.state("state.db-wal")); err == nil && info.Size() > 0 {
			return
		}
	}
	s.t.Fatal("the migration wrote nothing")
}

func (s *site) queryText(query string) string { return s.sql(s.state("state.db"), query)[0] }
