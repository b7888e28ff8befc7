package host

import (
	"os/exec"
	"strings"
)

// Run returns what cmd printed, and ends the test unless it exits 0.
func Run(t T, cmd *exec.Cmd) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\nstdout:\n%s\nstderr:\n%s", cmd, err, &out, &log)
	}
	return out.String(), log.String()
}
