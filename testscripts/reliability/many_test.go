package reliability

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

const writers = 8

func TestManyServersStartTogether(t *testing.T) {
	t.Parallel()
	const servers = 16
	times := size(3, 50)
	for range times {
		s := newSite(t, obey)
		config := filepath.Join(s.Dir, "config.json")
		must(t, errors.Join(os.Rename(s.state("config.json"), config), os.Remove(s.state("owner.json")))) // leaving only the token

		// They race for owner.json, and then, all at once, for the database.
		clients := s.startTogether(servers, "--config", config)
		together(t, servers, func(i int) error {
			_, err := s.ask(clients[i], "", fmt.Sprint("note from server ", i))
			return errors.Join(err, stop(clients[i].Conn))
		})

		s.verify()
		owner, err := os.ReadFile(s.state("owner.json"))
		must(t, err)
		principals := s.sql(s.state("state.db"), "SELECT DISTINCT principal FROM sessions")
		if len(principals) != 1 || !strings.Contains(string(owner), principals[0]) {
			t.Fatalf("the servers' owners are %q, and owner.json holds %s", principals, owner)
		}
	}
	t.Logf("%d servers started and wrote together, %d times", servers, times)
}

// startTogether holds each server at a barrier until all are there. Started one
// by one, the first would be ready before the second had begun.
func (s *site) startTogether(servers int, args ...string) []*host.Client {
	s.t.Helper()
	barrier, lift, err := os.Pipe()
	must(s.t, err)
	defer barrier.Close()
	arrivals, arrive, err := os.Pipe()
	must(s.t, errors.Join(err, arrivals.SetReadDeadline(time.Now().Add(feed.Patience))))
	defer arrivals.Close()
	defer arrive.Close()
	go func() {
		_, _ = io.ReadFull(arrivals, make([]byte, servers)) // one that never comes fails its handshake
		lift.Close()
	}()
	wait := func(cmd *exec.Cmd) {
		runAfter(cmd, "echo >&4; read -r _ <&3; exec 3<&- 4>&-")
		cmd.ExtraFiles = []*os.File{barrier, arrive}
	}
	clients := make([]*host.Client, servers)
	together(s.t, servers, func(i int) (err error) {
		clients[i], err = s.Dial(host.Options{Args: args, Prepare: wait})
		return err
	})
	return clients
}

func TestManyWriters(t *testing.T) {
	t.Parallel()
	const notesPerTurn = 10
	turns := size(10, 100)
	s := newSite(t, obey)

	began := time.Now()
	together(t, writers, func(i int) error {
		client, err := s.Dial(host.Options{})
		var session string
		for n := 0; n < turns*notesPerTurn && err == nil; n++ {
			if err = s.addNote(client, fmt.Sprintf("server %d, note %d", i, n)); err == nil && n%notesPerTurn == 0 {
				session, err = s.ask(client, session, fmt.Sprintf("note in server %d, turn %d", i, n))
			}
		}
		if err != nil {
			return err
		}
		return stop(client.Conn)
	})
	took := time.Since(began)

	s.verify()
	lines, err := s.Audit()
	must(t, err)
	// A line for each note, and for each turn and its tool call.
	if want := writers * turns * (notesPerTurn + 2); len(lines) != want {
		t.Errorf("the audit log has %d lines, want %d", len(lines), want)
	}
	t.Logf("%d servers: %d notes and %d turns acknowledged and kept, with %d audit lines, in %.1f s",
		writers, len(s.ledger.notes.All()), len(s.ledger.turns.All()), len(lines), took.Seconds())
}

func TestManyServersOnOneSession(t *testing.T) {
	t.Parallel()
	rounds := size(20, 800)
	var inside, refused atomic.Int64
	s := newSite(t, func(req *fakemodel.Request) fakemodel.Reply {
		if inside.Add(1) > 1 {
			t.Errorf("the turn %q runs beside another", newestPrompt(req))
		}
		defer inside.Add(-1)
		// Whoever wins a round keeps the session until the others have lost.
		var round int64
		if _, err := fmt.Sscanf(newestPrompt(req), "note round %d", &round); err == nil {
			_ = feed.Poll(func() bool { return refused.Load() >= round*(writers-1) || t.Failed() }) // the count is checked below
		}
		return obey(req)
	})
	clients := make([]*host.Client, writers)
	for i := range clients {
		clients[i] = s.Connect(host.Options{})
	}
	session, err := s.ask(clients[0], "", "hello")
	must(t, err)

	for round := 1; round <= rounds; round++ {
		together(t, writers, func(i int) error {
			_, err := s.ask(clients[i], session, fmt.Sprintf("note round %d from server %d", round, i))
			if errors.Is(err, busy) {
				refused.Add(1)
				return nil
			}
			return err
		})
		if winners := len(s.ledger.turns.All()) - round; winners != 1 {
			t.Fatalf("round %d had %d winners", round, winners)
		}
	}

	s.verify()
	if got, want := len(s.messages(session)), 2+3*rounds; got != want {
		t.Errorf("the session has %d messages, want %d: a refused prompt must leave none", got, want)
	}
	t.Logf("%d servers raced for one session %d times: one winner each time, and %d told it is busy", writers, rounds, refused.Load())
}
