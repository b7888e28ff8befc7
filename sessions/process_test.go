package sessions_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"openprogram.internal/sessions"
)

// The test binary, given a role and a state directory, is another process.
func TestMain(m *testing.M) {
	role := os.Getenv("STORE_TEST_ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(context.Background(), role, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func play(ctx context.Context, role, dir string) error {
	store := sessions.New(dir)
	defer store.Close()
	switch role {
	case "writer":
		var group errgroup.Group
		for range 16 {
			group.Go(func() error { return second(store.AddNote(ctx, sessions.Note{Text: "note"})) })
		}
		return group.Wait()
	case "talker":
		fmt.Println("starting")
		turn := must(store.StartTurn(ctx, sessions.Session{ID: sessions.NewSessionID()}, sessions.Message{Text: "a"}))
		for {
			fmt.Println(turn.Session().ID, must(turn.Append(ctx, step("output"))).ID)
		}
	case "cramped":
		limit := &syscall.Rlimit{Cur: 1 << 19, Max: 1 << 19}
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, limit); err != nil {
			return err
		}
	case "unprivileged":
		if os.Getuid() == 0 {
			if err := syscall.Setuid(65534); err != nil {
				return err
			}
		}
	}
	for added := range 1000 {
		if fault, ok := errors.AsType[*sessions.Fault](second(store.AddNote(ctx, sessions.Note{Text: distinctWords(2000)}))); ok {
			fmt.Print(added, " ", fault.Public())
			break
		}
	}
	return nil
}

func child(t *testing.T, role, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), dir)
	cmd.Env, cmd.Stderr = []string{"STORE_TEST_ROLE=" + role, "GORACE=atexit_sleep_ms=0"}, os.Stderr
	return cmd
}

func TestProcessesStartTogetherAndLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var group errgroup.Group
	for range 16 {
		group.Go(child(t, "writer", dir).Run)
	}
	check(t, group.Wait())
	store := open(t, dir)
	check(t, store.Check(t.Context()))
	if n := len(must(store.SearchNotes(t.Context(), "note", sessions.NoteFilter{}))); n != 16*16 {
		t.Errorf("kept %d notes of %d", n, 16*16)
	}
}

func TestKilledInATurn(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	for range 5 {
		cmd := child(t, "talker", dir)
		out := bufio.NewReader(must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		must(out.ReadString('\n'))
		first := must(out.ReadString('\n'))
		id := strings.Fields(first)[0]
		wantError(t, second(store.ContinueTurn(t.Context(), id, sessions.Message{})), sessions.ErrBusy)
		check(t, cmd.Process.Kill())
		acknowledged := strings.Count(first+string(must(io.ReadAll(out))), "\n")
		_ = cmd.Wait() // it was killed

		if steps := len(branch(t, store, id)) - 1; steps != acknowledged && steps != acknowledged+1 {
			t.Errorf("kept %d steps of %d", steps, acknowledged)
		}
		converse(t, store, id, "again", "ok")
	}
	check(t, store.Check(t.Context()))
}

func TestKilledWhileCreatingTheDatabase(t *testing.T) {
	for round := range 25 {
		dir := t.TempDir()
		cmd := child(t, "talker", dir)
		out := bufio.NewReader(must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		must(out.ReadString('\n'))
		time.Sleep(time.Duration(round) * 400 * time.Microsecond) // only varies where the kill lands
		check(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed

		store := open(t, dir)
		check(t, write(t, store))
		check(t, store.Check(t.Context()))
	}
}

func TestNoRoomToWrite(t *testing.T) {
	dir := t.TempDir()
	added, said, _ := strings.Cut(string(must(child(t, "cramped", dir).Output())), " ")
	store := open(t, dir)
	if kept := len(must(store.Notes(t.Context(), sessions.NoteFilter{}))); said != sessions.DiskFull || fmt.Sprint(kept) != added {
		t.Errorf("said %q, and kept %d notes of %s", said, kept, added)
	}
	check(t, store.Check(t.Context()))
}

func TestNoRightToWrite(t *testing.T) {
	dir := filled(t)
	check(t, os.Chmod(filepath.Join(dir, "state.db"), 0o400))
	if said := string(must(child(t, "unprivileged", dir).Output())); said != "0 "+sessions.ReadOnly {
		t.Errorf("got %q", said)
	}
}
