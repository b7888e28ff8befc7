package reliability

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

func TestFaultFullDisk(t *testing.T) {
	t.Parallel()
	disk, mounted := smallDisk(t)
	if !mounted {
		return
	}
	home := host.At(t, build.Dir(t), disk)
	s := siteAt(t, withToken(t, home), obey)
	ballast := s.write("ballast", make([]byte, 2<<20))
	client := s.Connect(host.Options{})
	session := s.populate(client, "before")

	s.fillDisk(client, session)

	// With no room at all, what replaces a file must leave the old one.
	filler, err := os.Create(filepath.Join(disk, "filler"))
	must(t, err)
	if _, err := filler.Write(make([]byte, 8<<20)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	must(t, filler.Close())
	unchanged := s.watch("mcp_server_token", "config.json")
	_, err = s.run("mcp-token", "rotate")
	expectError(t, "rotate", err, "no space left")
	_, err = s.run("mcp-serve", "init", "--model", "local/other")
	expectError(t, "init", err, "no space left")
	_, err = s.run("mcp-serve", "backup", "copy.db")
	expectError(t, "backup", err, "disk is full")
	unchanged()
	if left, _ := os.ReadDir(disk); len(left) != 3 {
		t.Errorf("the failed backup left a file: %v", left)
	}

	must(t, errors.Join(os.Remove(ballast), os.Remove(filler.Name())))
	s.expectRecovery(client, session)
}

// A limit on the size of a file acts like a quota, and needs no privilege.
func TestFaultQuota(t *testing.T) {
	t.Parallel()
	s := newSite(t, obey)
	limited := s.Connect(host.Options{Prepare: func(cmd *exec.Cmd) { runAfter(cmd, "ulimit -f 2048") }})
	session := s.populate(limited, "before")

	s.fillDisk(limited, session)

	must(t, kill(limited.Conn))
	s.expectRecovery(s.Connect(host.Options{}), session)
}

// fillDisk writes until both notes and prompts are refused, and checks that
// what is stored can still be read.
func (s *site) fillDisk(client *host.Client, session string) {
	s.t.Helper()
	padding := strings.Repeat(".", 5000)
	var noteErr, turnErr error
	for n := 0; n < 2000 && (noteErr == nil || turnErr == nil); n++ {
		noteErr = s.addNote(client, fmt.Sprint(n, padding))
		_, turnErr = s.ask(client, session, fmt.Sprint("say ", n, padding))
	}
	if noteErr == nil || !strings.Contains(noteErr.Error(), "audit log cannot be written") {
		expectError(s.t, "memory_add", noteErr, "[failed] UNAVAILABLE", "disk is full")
	}
	expectError(s.t, "prompt_send", turnErr, "disk is full")
	s.awaitLog(client.Conn, "free some space")
	_, err := textOf(client.Call("session_get", host.Session{SessionID: session}))
	must(s.t, err)
}

func withToken(t *testing.T, home *host.Home) *host.Home {
	t.Helper()
	token, err := home.Command("mcp-token", "create").Output()
	must(t, err)
	home.Token = strings.TrimSpace(string(token))
	return home
}

func TestFaultReadOnlyDirectory(t *testing.T) {
	t.Parallel()
	for name, running := range map[string]bool{"at start": false, "while running": true} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, obey)
			ordinary := s.unprivileged()
			client := s.Connect(ordinary)
			session := s.populate(client, "before")
			if !running {
				must(t, stop(client.Conn))
			}
			s.setModes(0o500, 0o400)
			t.Cleanup(func() { s.setModes(0o700, 0o600) })
			if !running {
				client = s.Connect(ordinary)
			}
			unchanged := s.watch("state.db")

			_, err := s.ask(client, session, "refused")
			expectError(t, "prompt_send", err, "cannot be written", "mend the permissions")
			expectError(t, "memory_add", s.addNote(client, "refused"), "[failed] UNAVAILABLE", "cannot be written")
			s.awaitLog(client.Conn, "permission denied")
			unchanged()

			s.setModes(0o700, 0o600)
			s.expectRecovery(client, session)
		})
	}
}

// setModes spares the token, for which any mode but 0600 fails authentication.
func (s *site) setModes(dirs, files fs.FileMode) {
	s.t.Helper()
	must(s.t, filepath.WalkDir(s.StateDir(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.Name() == "mcp_server_token":
			return err
		case entry.IsDir():
			return os.Chmod(path, dirs)
		}
		return os.Chmod(path, files)
	}))
}

// unprivileged returns options for a server that file modes bind. For root, that
// takes giving the home, and a copy of the program, to another user.
func (s *site) unprivileged() host.Options {
	s.t.Helper()
	if os.Geteuid() != 0 {
		return host.Options{}
	}
	const nobody = 65534
	program, err := os.ReadFile(s.Command("mcp-serve").Path)
	must(s.t, err)
	syscall.ForkLock.RLock() // a child forked now would keep the copy open, and so unrunnable
	path := filepath.Join(s.Dir, "mcp-serve")
	err = os.WriteFile(path, program, 0o755)
	syscall.ForkLock.RUnlock()
	must(s.t, errors.Join(err, os.Chmod(filepath.Dir(s.Dir), 0o711)))

	prepare := func(cmd *exec.Cmd) {
		cmd.Path = path
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	err = filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	})
	if err == nil {
		trial := s.Command("mcp-serve", "version")
		prepare(trial)
		err = trial.Run()
	}
	if err != nil {
		s.t.Skipf("modes do not bind root, and another user cannot run the server here: %v", err)
	}
	s.prepare = prepare
	return host.Options{Prepare: prepare}
}

func TestFaultDeletedDirectory(t *testing.T) {
	t.Parallel()
	var stalls feed.Feed[*fakemodel.Request]
	s := newSite(t, recordStalls(&stalls))
	idle, working := s.Connect(host.Options{}), s.Connect(host.Options{})
	s.populate(idle, "before")
	stalled := working.Go("prompt_send", host.Prompt{Prompt: "stall"})
	must(t, awaitStalls(&stalls, 1))

	must(t, os.RemoveAll(s.StateDir()))

	if s.addNote(idle, "into thin air") == nil {
		t.Error("a note was acknowledged with nowhere to keep it")
	}
	_, err := stalled.Wait()
	expectError(t, "the running turn", err, "Request cancelled")
	for _, client := range []*host.Client{idle, working} {
		code, err := client.Close()
		must(t, err)
		if code != 1 || !strings.Contains(client.Log(), "there is no token at "+s.StateDir()) {
			t.Errorf("exit %d, want 1 and the cause:\n%s", code, client.Log())
		}
	}
	if exists(s.StateDir()) {
		t.Error("the state directory came back")
	}
}
