//go:build unix

package audit

import "syscall"

// openWarily neither follows a symlink nor waits for a FIFO's other end.
const openWarily = syscall.O_NOFOLLOW | syscall.O_NONBLOCK
