// Package host plays an MCP host: it starts a real mcp-serve in a temporary
// home and talks to it, line by line ([Conn]) or through the SDK ([Client]).
//
//	home := host.NewHome(t, build.Dir(t))
//	home.WriteConfig(`{"mcp_server": {"exposed_tools": ["memory_add"]}}`)
//	client := home.Connect(host.Options{})
//	result, err := client.RuntimeTool("memory_add", json.RawMessage(`{"text": "hello"}`))
//
// When the test ends every server is stopped, and the test fails if one wrote
// anything but JSON-RPC to stdout, leaked the token, crashed or had a data race.
package host

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// TokenVariable is how a host hands the token to the server.
const TokenVariable = "OPENPROGRAM_MCP_TOKEN"

// RaceOptions stops a program at its first data race, and spares it the race
// detector's second of sleep at exit.
const RaceOptions = "GORACE=halt_on_error=1 atexit_sleep_ms=0"

// T is the part of [testing.TB] that a home needs.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// A Home is one user's home directory, which any number of servers may share.
type Home struct {
	Dir   string
	Token string
	// Env is added to the otherwise cleared environment of every program.
	Env []string

	t   T
	bin string
}

// NewHome makes a home with a token, for the binaries in the directory bin.
func NewHome(t T, bin string) *Home {
	t.Helper()
	h := At(t, bin, t.TempDir())
	out, err := h.Command("mcp-token", "create").Output()
	if err != nil {
		t.Fatalf("mcp-token create: %v", err)
	}
	h.Token = strings.TrimSpace(string(out))
	return h
}

// At uses dir as a home, as it is.
func At(t T, bin, dir string) *Home { return &Home{Dir: dir, t: t, bin: bin} }

// StateDir is the default state directory.
func (h *Home) StateDir() string { return filepath.Join(h.Dir, ".mcp-serve") }

// WriteConfig replaces config.json, for servers that start afterwards.
func (h *Home) WriteConfig(text string) {
	h.t.Helper()
	if err := os.WriteFile(filepath.Join(h.StateDir(), "config.json"), []byte(text), 0o600); err != nil {
		h.t.Fatalf("%v", err)
	}
}

// Command prepares "mcp-serve" or "mcp-token" to run in this home.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(h.bin, program), args...)
	cmd.Dir = h.Dir
	cmd.Env = []string{"HOME=" + h.Dir, "PATH=" + os.Getenv("PATH"), RaceOptions}
	if h.Token != "" {
		cmd.Env = append(cmd.Env, TokenVariable+"="+h.Token)
	}
	cmd.Env = slices.Concat(cmd.Env, h.Env)
	return cmd
}

// An AuditLine is one event of the audit log.
type AuditLine struct {
	Event     string `json:"event"`
	ClientID  string `json:"client_id"`
	RequestID string `json:"request_id"`
	SessionID string `json:"session_id"`
	Tool      string `json:"tool"`
	Reason    string `json:"reason"`
	// Text is the line as it was written.
	Text string `json:"-"`
}

// Audit reads the whole audit log, oldest first.
func (h *Home) Audit() ([]AuditLine, error) {
	days, err := filepath.Glob(filepath.Join(h.StateDir(), "audit", "*.jsonl"))
	if err != nil {
		return nil, err
	}
	var lines []AuditLine
	for _, day := range days {
		data, err := os.ReadFile(day)
		if err != nil {
			return nil, err
		}
		for text := range bytes.Lines(data) {
			line := AuditLine{Text: string(bytes.TrimSpace(text))}
			if err := json.Unmarshal(text, &line); err != nil {
				return nil, fmt.Errorf("%s: %w: %s", day, err, text)
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}
