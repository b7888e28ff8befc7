package reliability

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const canLimitFiles = true

// forbidWrites limits the size of a running process's files to nothing, as a spent
// quota would.
func forbidWrites(t *testing.T, p *os.Process) (mend func()) {
	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &usual); err != nil {
		t.Error(err)
	}
	limit := func(bytes uint64) {
		if p.Signal(syscall.Signal(0)) != nil {
			return // It has ended, and its id may be another's by now.
		}
		if err := unix.Prlimit(p.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: usual.Max}, nil); err != nil && !errors.Is(err, unix.ESRCH) {
			t.Error(err)
		}
	}
	limit(0)
	return func() { limit(usual.Cur) }
}
