package reliability

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

const hasProc = runtime.GOOS == "linux"

func procPath(server *host.Conn, name string) string {
	return fmt.Sprintf("/proc/%d/%s", server.Process.Pid, name)
}

// asleep reports whether every thread is waiting for something to happen.
// Threads are read one at a time, so it takes two readings that agree.
func asleep(server *host.Conn) bool {
	switches := func() (all []string, sleeping bool) {
		threads, _ := filepath.Glob(procPath(server, "task/*/status")) // the pattern is well formed
		for _, thread := range threads {
			if !strings.HasPrefix(statusField(thread, "State"), "S") {
				return nil, false
			}
			all = append(all, statusField(thread, "voluntary_ctxt_switches"))
		}
		return all, len(all) > 0
	}
	first, sleeping := switches()
	second, still := switches()
	return sleeping && still && strings.Join(first, " ") == strings.Join(second, " ")
}

func (s *site) awaitRest(server *host.Conn) {
	s.t.Helper()
	if hasProc {
		must(s.t, feed.Poll(func() bool { return asleep(server) }))
	}
}

// statusField is empty if the file or the field is not there.
func statusField(file, name string) string {
	status, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// expectPeakWithin fails if the server has ever had more memory resident.
func expectPeakWithin(t *testing.T, server *host.Conn, capMiB int) {
	t.Helper()
	if !hasProc || build.Race() {
		t.Log("memory is measured only on Linux, and without the race detector")
		return
	}
	var peakKiB int
	if _, err := fmt.Sscanf(statusField(procPath(server, "status"), "VmHWM"), "%d kB", &peakKiB); err != nil {
		t.Fatalf("read the peak memory: %v\n%.2000s", err, server.Log())
	}
	if t.Logf("peak memory %d MiB, under a cap of %d", peakKiB>>10, capMiB); peakKiB>>10 > capMiB {
		t.Error("the server's memory passed the cap")
	}
}
