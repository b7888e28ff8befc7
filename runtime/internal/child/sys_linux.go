package child

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes give the child a session, and so a process group, of its own.
// With no terminal, a program that would prompt for a password fails instead.
// It dies with the server, even if the server is killed.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// awaitExit returns once the child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	var info unix.Siginfo
	for {
		if err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
