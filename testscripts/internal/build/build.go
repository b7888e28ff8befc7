// Package build compiles the two real binaries for tests and drivers.
package build

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// DirVariable names the directory of the binaries. [Main] sets it; set it
// yourself to test binaries that were built elsewhere.
const DirVariable = "MCP_SERVE_TEST_BIN"

// Main builds the binaries once, runs the tests and removes the binaries:
//
//	func TestMain(m *testing.M) { os.Exit(build.Main(m)) }
func Main(m *testing.M) int {
	if os.Getenv(DirVariable) != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "mcp-serve-bin")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = Into(dir)
	}
	if err == nil {
		err = os.Setenv(DirVariable, dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// Dir returns the directory that holds mcp-token and mcp-serve, and ties the
// cached result of the calling test to the product's source.
func Dir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv(DirVariable)
	if dir == "" {
		t.Fatal("no binaries: call build.Main from TestMain")
	}
	if err := dependOnProduct(); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Into builds both binaries into the absolute directory dir. They have the
// race detector if this program has it, and no cgo otherwise.
func Into(dir string) error {
	module, err := moduleDir()
	if err != nil {
		return err
	}
	flags, cgo := []string{"build", "-buildvcs=false", "-o", dir + "/"}, "CGO_ENABLED=0"
	if Race() {
		flags, cgo = append(flags, "-race"), "CGO_ENABLED=1"
	}
	for _, binary := range []struct{ module, pkg string }{
		{"mcptoken", "./cmd/mcp-token"},
		{"mcpserve", "./cmd/mcp-serve"},
	} {
		cmd := exec.Command("go", append(slices.Clip(flags), binary.pkg)...)
		cmd.Dir = filepath.Join(module, "..", binary.module)
		cmd.Env = append(cmd.Environ(), cgo)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", binary.pkg, err, out)
		}
	}
	return nil
}

// Race reports whether this program was built with the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// dependOnProduct lists every directory of the product. go test reuses a
// result only while the directories that the test read are unchanged, but it
// watches only paths that start with the test's own module, so these must go
// through "testscripts/.." uncleaned.
func dependOnProduct() error {
	module, err := moduleDir()
	if err != nil {
		return err
	}
	root := os.DirFS(module + "/..")
	for _, sibling := range []string{"authority", "mcpserve", "mcptoken", "runtime", "sessions"} {
		if err := fs.WalkDir(root, sibling, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

// moduleDir finds testscripts/ from anywhere in the checkout.
func moduleDir() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testscripts", "go.mod")); err == nil {
			return filepath.Join(dir, "testscripts"), nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("%s is not inside the mcp-serve checkout", start)
		}
	}
}
