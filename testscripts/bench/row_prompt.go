package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

func prompt(t *trial) []line {
	m := t.model(instant)
	ours, floor := t.ours(setup{model: m.url}), t.connect(t.floor())
	turn := func() time.Duration { return ours.turn("", "What is the capital of France?") }
	turn()

	// The warm-up takes the bare database past its first checkpoint. Until
	// then each commit makes the log longer, and so is slower to sync.
	s := interleave(t, plan{warmUp: 600, rounds: 25, batch: 20},
		turn, floor.hello, t.directRequest(m.url, *m.lastBody.Load()), t.twoCommits())
	against := fmt.Sprintf("a floor call (%s) + a direct request (%s) + two synced commits (%s)",
		figure(s[1].median), figure(s[2].median), figure(s[3].median))
	return []line{{"`prompt_send` with an instant model", s[0], against, s[1].plus(s[2]).plus(s[3]), atMost(2.5)}}
}

// directRequest posts body over a connection that is kept alive.
func (t *trial) directRequest(url string, body []byte) probe[time.Duration] {
	web := &http.Client{Transport: &http.Transport{}}
	t.Cleanup(web.CloseIdleConnections)
	return func() time.Duration {
		began := time.Now()
		resp, err := web.Post(url+"/chat/completions", "application/json", bytes.NewReader(body))
		t.must(err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		took := time.Since(began)
		if err != nil || string(reply) != oneDelta+finish {
			t.Fatalf("the model gave %q, %v", reply, err)
		}
		return took
	}
}

// twoCommits are the least that SQLite can sync, one page each, with the
// server's driver on the server's disk.
func (t *trial) twoCommits() probe[time.Duration] {
	conn, err := sqlite.OpenConn(filepath.Join(t.TempDir(), "bare.db"), sqlite.OpenReadWrite|sqlite.OpenCreate|sqlite.OpenWAL)
	t.must(err)
	t.Cleanup(func() { conn.Close() })
	t.must(sqlitex.Execute(conn, "PRAGMA synchronous = FULL", nil))
	t.must(sqlitex.Execute(conn, "CREATE TABLE commits (n INTEGER)", nil))
	return func() time.Duration {
		began := time.Now()
		for range 2 {
			t.must(sqlitex.Execute(conn, "INSERT INTO commits VALUES (1)", nil))
		}
		return time.Since(began)
	}
}
