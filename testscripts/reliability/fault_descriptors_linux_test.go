package reliability

import (
	"testing"

	"golang.org/x/sys/unix"

	"openprogram.internal/testscripts/internal/host"
)

// A token that cannot be opened has not been revoked, nor has it been checked.
func TestFaultNoDescriptors(t *testing.T) {
	t.Parallel()
	s := newSite(t, obey)
	client := s.Connect(host.Options{})
	session := s.populate(client, "before")

	var usual unix.Rlimit
	must(t, unix.Prlimit(client.Process.Pid, unix.RLIMIT_NOFILE, nil, &usual))
	must(t, unix.Prlimit(client.Process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))
	expectError(t, "memory_add", s.addNote(client, "refused"), "run out of open files")
	_, err := textOf(client.Call("prompt_cancel", host.Session{SessionID: session}))
	must(t, err) // cancelling is the way to free some

	must(t, unix.Prlimit(client.Process.Pid, unix.RLIMIT_NOFILE, &usual, nil))
	s.expectRecovery(client, session)
}
