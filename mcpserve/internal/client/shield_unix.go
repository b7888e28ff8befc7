//go:build unix

package client

import (
	"os/exec"
	"syscall"
)

// shieldFromTerminal keeps Ctrl-C from the server, so that it is the client
// that cancels, as a host would.
func shieldFromTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}
