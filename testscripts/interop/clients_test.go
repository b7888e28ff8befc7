//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

// printEntry saves what `mcp-serve host` prints for a server with that model.
func printEntry(t *testing.T, hostName string, model *fakemodel.Server) (home *host.Home, file string) {
	t.Helper()
	home = host.NewHome(t, build.Dir(t))
	home.WriteConfig(fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": ["memory_add"]},
		"providers": {"local": %s},
		"agents": {"main": {"model": "local/small"}}
	}`, model.Provider(fakemodel.Chat)))
	state := filepath.Join(t.TempDir(), `a "moved" state`)
	must(t, errors.Join(os.Rename(home.StateDir(), state), os.Symlink(state, home.StateDir())))

	entry, _ := host.Run(t, home.Command("mcp-serve", "host", hostName, "--state-dir", state))
	file = filepath.Join(t.TempDir(), "entry.json")
	must(t, os.WriteFile(file, []byte(entry), 0o600))
	return home, file
}

// node runs a script in an empty home, so a client knows only what its entry says.
func node(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*feed.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "node", args...)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), feed.Patience
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func compileClient(t *testing.T) (script string) {
	t.Helper()
	tsc := node(t, npmPath(t, ".bin/tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node", "client.ts")
	must(t, errors.Join(os.CopyFS(tsc.Dir, os.DirFS("npm")), os.Symlink(npmPath(t, ""), filepath.Join(tsc.Dir, "node_modules"))))
	host.Run(t, tsc)
	return filepath.Join(tsc.Dir, "client.js")
}

func TestTypeScriptClient(t *testing.T) {
	t.Parallel()
	script := compileClient(t)
	for _, hostName := range []string{"claude-code", "claude-desktop", "cursor", "vscode", "gemini", "opencode"} {
		t.Run(hostName, func(t *testing.T) {
			t.Parallel()
			stdin, signal, err := os.Pipe()
			must(t, err)
			defer stdin.Close()
			defer signal.Close()
			stalled := make(chan *fakemodel.Request, 1)
			model := fakemodel.Start(t, func(req *fakemodel.Request) fakemodel.Reply {
				switch {
				case req.Last().Text == "Stall.":
					return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "memory_add", Arguments: `{"text": "A step."}`}}}
				case req.Prompt() == "Stall.":
					stalled <- req
					_ = signal.Close()
					return fakemodel.Reply{Text: "Thinking", Stall: true}
				case req.Prompt() == "Go on." && feed.Wait((<-stalled).Done()) != nil:
					return fakemodel.Reply{Text: "The time-out left the model's connection open."}
				}
				return fakemodel.Echo(req)
			}, fakemodel.Options{})
			home, entry := printEntry(t, hostName, model)

			client := node(t, script, entry)
			client.Stdin = stdin
			progress, _ := host.Run(t, client)

			t.Logf("progress: %s", progress)
			wantAudited(t, home, "mcp.request.cancelled", "request_cancelled")
		})
	}
}

func TestInspector(t *testing.T) {
	t.Parallel()
	for _, hostName := range []string{"claude-code", "claude-desktop"} {
		t.Run(hostName, func(t *testing.T) {
			t.Parallel()
			home, entry := printEntry(t, hostName, fakemodel.Start(t, fakemodel.Echo, fakemodel.Options{}))
			inspect := func(args ...string) (result inspected) {
				t.Helper()
				cli := []string{npmPath(t, ".bin/mcp-inspector"), "--cli", "--config", entry, "--server", "mcp-serve", "--method"}
				stdout, _ := host.Run(t, node(t, append(cli, args...)...))
				if err := json.Unmarshal([]byte(stdout), &result); err != nil || result.IsError {
					t.Fatalf("%q: %v\n%s", args, err, stdout)
				}
				t.Logf("%q: %+v", args, result)
				return result
			}

			var names []string
			for _, tool := range inspect("tools/list").Tools {
				names = append(names, tool.Name)
			}
			if got, want := strings.Join(names, " "), "sessions_list session_get prompt_send prompt_cancel tools_list tool_call"; got != want {
				t.Errorf("the tools are %s, want %s", got, want)
			}

			answer := inspect("tools/call", "--tool-name", "prompt_send", "--tool-arg", "prompt=Good morning.")
			wantInOrder(t, fmt.Sprint(answer.Content), `"text":"Good morning."`, `"failed":false`)

			inspect("tools/call", "--tool-name", "tool_call", "--tool-arg", "name=memory_add", `arguments={"text": "From the inspector."}`)
			notes, _ := host.Run(t, home.Command("mcp-serve", "memory", "list"))
			wantInOrder(t, notes, "From the inspector.")
		})
	}
}

// inspected is the result of either tools/list or tools/call.
type inspected struct {
	Tools   []struct{ Name string }
	Content []struct{ Text string }
	IsError bool
}
