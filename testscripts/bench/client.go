package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"openprogram.internal/testscripts/internal/host"
)

// newHome makes a token and a config like a real owner's, with one share, one
// model and three upstreams, for the build in the directory bin.
func newHome(bin, share, modelURL string) *host.Home {
	home := host.At(nil, bin, tempDir())
	home.Token = output(home.Command("mcp-token", "create"))
	config := fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": [
			"memory_add", "memory_search", "memory_get", "session_search", "session_read", "session_new",
			"agents_list", "consult", "shared_list", "shared_read", "shared_grep", "shared_diff", "shared_log", "review",
			"a__hello", "b__hello", "c__hello"
		]},
		"upstreams": {"a": %[1]s, "b": %[1]s, "c": %[1]s},
		"permission_rules": {"allow": ["a__hello", "b__hello", "c__hello"]},
		"shared": {"app": %[2]q},
		"providers": {"local": {"api": "openai", "base_url": %[3]q}},
		"agents": {"main": {"model": "local/bench", "context_tokens": 32000}}
	}`, fmt.Sprintf(`{"command": %q, "capabilities": {"hello": "reply"}}`, built("floor")), share, modelURL)
	check(os.WriteFile(filepath.Join(home.StateDir(), "config.json"), []byte(config), 0o600))
	return home
}

// tempDir makes a directory that scripts/bench removes at the end.
func tempDir() string { return must(os.MkdirTemp(built("."), "data")) }

// command gives another program the same cleared environment as mcp-serve.
func command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + built("."), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A client talks to one server, which ends when this program does. To add as
// little as it can to a figure, it encodes and decodes while the clock is stopped.
type client struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	// startUp is the milliseconds from the start of the process to its initialize reply.
	startUp float64
}

// connect starts a server and shakes hands.
func connect(cmd *exec.Cmd) *client {
	c := &client{cmd: cmd, stdin: must(cmd.StdinPipe()), stdout: bufio.NewReaderSize(must(cmd.StdoutPipe()), 64<<10)}
	cmd.Stderr = os.Stderr
	began := time.Now()
	check(cmd.Start())
	c.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	c.startUp = millisecondsSince(began)
	must(fmt.Fprintln(c.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return c
}

func (c *client) close() {
	check(c.stdin.Close())
	check(c.cmd.Wait())
}

func (c *client) request(method, params string) (result string, took float64) {
	frame := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	began := time.Now()
	must(c.stdin.Write(frame))
	line := must(c.stdout.ReadString('\n'))
	took = millisecondsSince(began)
	reply := parse[struct{ Result json.RawMessage }](line)
	if reply.Result == nil {
		log.Fatalf("%s gave %.500s", method, line)
	}
	return string(reply.Result), took
}

// runtimeTool returns the text of a tool's result, which must not be an error.
func (c *client) runtimeTool(name, arguments string) (text string, took float64) {
	encoded, took := c.request("tools/call", fmt.Sprintf(`{"name":"tool_call","arguments":{"name":%q,"arguments":%s}}`, name, arguments))
	result := parse[struct {
		Content []struct{ Text string }
		IsError bool
	}](encoded)
	if result.IsError || len(result.Content) != 1 {
		log.Fatalf("%s gave %.500s", name, encoded)
	}
	return result.Content[0].Text, took
}

func parse[T any](text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		log.Fatalf("%v: %.500s", err, text)
	}
	return value
}

func millisecondsSince(began time.Time) float64 { return time.Since(began).Seconds() * 1000 }
