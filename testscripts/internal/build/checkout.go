package build

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Checkout returns the directory that holds go.work.
func Checkout(t testing.TB) string {
	t.Helper()
	module, err := moduleDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(module)
}

// GoEnv returns the whole environment for a script that runs go in a temporary
// home. It keeps Go's caches, downloads nothing, and installs into home/bin.
func GoEnv(t testing.TB, home string) []string {
	t.Helper()
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOBIN=" + filepath.Join(home, "bin"), "GOPROXY=off"}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatalf("go env %s: %v", name, err)
		}
		env = append(env, name+"="+strings.TrimSpace(string(value)))
	}
	// Otherwise go leaves a child that writes to the home while it is removed.
	quiet := exec.Command("go", "telemetry", "off")
	quiet.Env = env
	if out, err := quiet.CombinedOutput(); err != nil {
		t.Fatalf("go telemetry off: %v\n%s", err, out)
	}
	return env
}
