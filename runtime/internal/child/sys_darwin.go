package child

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes give the child a session, and so a process group, of its own.
// With no terminal, a program that would prompt for a password fails instead.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}

// awaitExit returns once the child has exited, and leaves it unreaped. It
// uses a kqueue because waitid here also returns for a stopped process.
func awaitExit(pid int) {
	queue, err := unix.Kqueue()
	if err != nil {
		return // a child that cannot be watched is killed
	}
	defer func() { _ = unix.Close(queue) }()
	var exit unix.Kevent_t
	unix.SetKevent(&exit, pid, unix.EVFILT_PROC, unix.EV_ADD|unix.EV_ONESHOT)
	exit.Fflags = unix.NOTE_EXIT
	for {
		// If it has exited already, that comes back at once as an error event.
		if _, err := unix.Kevent(queue, []unix.Kevent_t{exit}, make([]unix.Kevent_t, 1), nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
