package reliability

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// smallDisk returns a file system of 4 MiB. Only a process in a namespace of
// its own may mount one, so the first call runs the whole test again in one,
// and returns false.
func smallDisk(t *testing.T) (dir string, mounted bool) {
	t.Helper()
	const variable = "RELIABILITY_SMALL_DISK"
	if dir := os.Getenv(variable); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m,mode=0700"); err != nil {
			t.Skipf("cannot mount a tmpfs: %v", err)
		}
		return dir, true
	}

	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m")
	cmd.Env = append(os.Environ(), variable+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWUSER,
		Unshareflags: syscall.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	switch out, err := cmd.CombinedOutput(); {
	case cmd.Process == nil, bytes.Contains(out, []byte("--- SKIP")):
		t.Skipf("this system allows no private mount, so only TestFaultQuota fills the disk: %v\n%s", err, out)
	case err != nil, !bytes.Contains(out, []byte("--- PASS")):
		t.Errorf("%v\n%s", err, out)
	}
	return "", false
}
