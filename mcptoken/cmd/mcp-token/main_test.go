package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"openprogram.internal/mcptoken"
)

const stateDirVar = "OPENPROGRAM_MCP_STATE_DIR"

func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv(stateDirVar, "")
	t.Setenv(mcptoken.EnvVar, "")
	return home
}

// expect runs a command line, matches both its outputs, and returns stdout.
func expect(t *testing.T, line string, status int, stdout, stderr string) string {
	t.Helper()
	var out, errOut strings.Builder
	got := run(strings.Fields(line), &out, &errOut)
	if got != status || !regexp.MustCompile(stdout).MatchString(out.String()) || !regexp.MustCompile(stderr).MatchString(errOut.String()) {
		t.Fatalf("mcp-token %s: status %d, want %d\nstdout %q, want %s\nstderr %q, want %s",
			line, got, status, &out, stdout, &errOut, stderr)
	}
	if shown := strings.TrimSpace(out.String()); shown != "" && strings.Contains(errOut.String(), shown) {
		t.Errorf("mcp-token %s repeats its stdout on stderr", line)
	}
	return out.String()
}

const (
	nothing  = `^$`
	aToken   = `^[\w-]{43}\n$`
	clientID = `^[0-9a-f]{16}\n$`
)

func TestLifeOfAToken(t *testing.T) {
	home := newHome(t)
	expect(t, "check", 1, nothing, "^Error: there is no token .*`mcp-token create`")
	token := expect(t, "create", 0, aToken, "export OPENPROGRAM_MCP_TOKEN=")
	if _, err := os.Stat(filepath.Join(home, ".mcp-serve", "owner.json")); err != nil {
		t.Error(err)
	}
	expect(t, "create", 1, nothing, "already exists.*mcp-token rotate")
	expect(t, "check", 1, nothing, "unset")
	t.Setenv(mcptoken.EnvVar, token)
	expect(t, "check", 0, clientID, nothing)

	token = expect(t, "rotate", 0, aToken, "each host")
	expect(t, "check", 1, nothing, "does not match")
	t.Setenv(mcptoken.EnvVar, token)
	expect(t, "check", 0, clientID, nothing)

	expect(t, "revoke", 0, nothing, "Removed")
	expect(t, "check", 1, nothing, "no token")
	expect(t, "revoke", 1, nothing, "no token")
}

func TestStateDir(t *testing.T) {
	for line, want := range map[string]string{
		"create":                                "variable",
		"--state-dir ~/before create":           "before",
		"create --state-dir=~/after":            "after",
		"--state-dir ~/a create -state-dir ~/b": "b",
	} {
		home := newHome(t)
		t.Setenv(stateDirVar, "~/variable")
		expect(t, line, 0, aToken, "Saved")
		if files, _ := filepath.Glob(home + "/*/mcp_server_token"); len(files) != 1 || filepath.Dir(files[0]) != filepath.Join(home, want) {
			t.Errorf("mcp-token %s made %q", line, files)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	home := newHome(t)
	for line, want := range map[string]string{
		"":                    "name a command: create, check, rotate, revoke, version",
		"craete":              `did you mean "create"`,
		"REVOK":               `did you mean "revoke"`,
		"a-pasted-secret":     "^Error: unknown command; the commands are",
		"create secret":       "^Error: create takes no arguments\n",
		"create --force":      "^Error: flag provided but not defined: -force",
		"create --state-dir":  "needs an argument",
		"create --state-dir=": "it is empty",
	} {
		expect(t, line, 2, nothing, want)
	}
	if files, _ := os.ReadDir(home); len(files) > 0 {
		t.Errorf("usage errors made %v", files)
	}
}

func TestHelp(t *testing.T) {
	newHome(t)
	for _, line := range []string{"-h", "--help", "help"} {
		expect(t, line, 0, `(?s)^Usage: mcp-token COMMAND.*Example:.*  revoke .*--state-dir DIR`, nothing)
	}
	for _, name := range []string{"create", "check", "rotate", "revoke", "version"} {
		expect(t, name+" --help", 0, `(?s)^Usage: mcp-token `+name+`.*Example:\n.*mcp-token `+name, nothing)
	}
}

func TestVersionNeedsNoHome(t *testing.T) {
	t.Setenv("HOME", "")
	expect(t, "version", 0, "^mcp-token dev\n$", nothing)
	expect(t, "--version", 0, "^mcp-token dev\n$", nothing)
}
