//go:build unix

package child

import (
	"os"
	"syscall"
)

func signalGroup(leader int, sig syscall.Signal) {
	_ = syscall.Kill(-leader, sig) // fails only if nobody is left whom we may signal
}

// readNow reads what a non-blocking pipe holds, whatever its deadline.
func readNow(pipe *os.File, buf []byte) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		// Empty, ended and closed all mean that there is no more.
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buf) })
	}
	return max(n, 0)
}
