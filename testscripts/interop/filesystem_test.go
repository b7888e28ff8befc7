//go:build interop

package interop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/host"
)

const hardConstraint = "[denied] HARD_CONSTRAINT_DENIED"

// A workspace gives server-filesystem the whole home, so that every refusal
// is the gate's. Its working directory is ~/work.
type workspace struct {
	*host.Home
	client *host.Client
}

func openWorkspace(t *testing.T, writeCapability string) workspace {
	t.Helper()
	home := host.NewHome(t, build.Dir(t))
	var err error
	home.Dir, err = filepath.EvalSymlinks(home.Dir)
	must(t, err)
	work := filepath.Join(home.Dir, "work")
	must(t, errors.Join(
		os.Mkdir(work, 0o700),
		os.WriteFile(filepath.Join(work, "plan.txt"), []byte("The plan."), 0o600),
		os.Symlink(home.Dir, filepath.Join(work, "up")),
		os.Symlink(filepath.Join(home.StateDir(), "config.json"), filepath.Join(work, "link.txt")),
	))
	// The model makes the call that its prompt spells out, and repeats the result.
	model := fakemodel.Start(t, func(req *fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == fakemodel.ToolResult {
			return fakemodel.Echo(req)
		}
		name, arguments, _ := strings.Cut(req.Prompt(), " ")
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: name, Arguments: arguments}}}
	}, fakemodel.Options{})
	home.WriteConfig(fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": %[1]s},
		"providers": {"local": %[2]s},
		"agents": {"main": {"model": "local/small"}},
		"upstreams": {"files": {
			"command": "node", "args": [%[3]q, "~/"],
			"capabilities": {"write_file": %[4]q, "read_text_file": "memory.read", "read_multiple_files": "memory.read", "list_directory": "memory.read"}
		}},
		"permission_rules": {"allow": %[1]s},
		"working_dirs": ["~/work"]
	}`,
		`["files__write_file", "files__read_text_file", "files__read_multiple_files", "files__list_directory"]`,
		model.Provider(fakemodel.Chat), npmPath(t, "@modelcontextprotocol/server-filesystem/dist/index.js"), writeCapability))
	return workspace{home, home.Connect(host.Options{})}
}

// want makes a call through tool_call, and then from inside a turn.
func (w workspace) want(t *testing.T, tool, arguments, start string) {
	t.Helper()
	arguments = strings.ReplaceAll(arguments, "$HOME", w.Dir)
	wantResult(t, callTool(t, w.client, tool, arguments), start)
	answer, err := w.client.Ask("", tool+" "+arguments)
	if err != nil || !strings.Contains(answer.Text, start) {
		t.Errorf("in a turn, %s %s gave %+v, %v; want %q", tool, arguments, answer, err, start)
	}
}

func TestFilesystemWriteMeetsThePolicy(t *testing.T) {
	t.Parallel()
	for capability, inside := range map[string]string{
		"fs.write": "[denied] AUTHORITY_CAPABILITY_DENIED",
		"reply":    "Successfully wrote", // the owner's delegation
	} {
		t.Run(capability, func(t *testing.T) {
			t.Parallel()
			w := openWorkspace(t, capability)
			for _, test := range []struct{ path, want string }{
				{"work/new.txt", inside},
				{"outside.txt", hardConstraint},
				{"work/../dots.txt", hardConstraint},
				{"work/up/linked.txt", hardConstraint},
				{"work/.env", hardConstraint},
			} {
				w.want(t, "files__write_file", `{"path": "$HOME/`+test.path+`", "content": "Written."}`, test.want)

				content, err := os.ReadFile(filepath.Join(w.Dir, test.path))
				if refused := strings.HasPrefix(test.want, "[denied]"); refused && !errors.Is(err, fs.ErrNotExist) || !refused && string(content) != "Written." {
					t.Errorf("after %q, %s holds %q, %v", test.want, test.path, content, err)
				}
			}
		})
	}
}

func TestFilesystemReaderStaysOutOfTheStateDirectory(t *testing.T) {
	t.Parallel()
	w := openWorkspace(t, "fs.write")

	w.want(t, "files__read_text_file", `{"path": "$HOME/work/plan.txt"}`, "The plan.")
	for _, path := range []string{
		"$HOME/.mcp-serve/mcp_server_token",
		"$HOME/work/../.mcp-serve/config.json",
		"$HOME/work/link.txt",
		"~/.mcp-serve/config.json",
		".mcp-serve/config.json",
	} {
		w.want(t, "files__read_text_file", `{"path": "`+path+`"}`, hardConstraint)
	}
	w.want(t, "files__read_multiple_files", `{"paths": ["$HOME/work/plan.txt", "$HOME/.mcp-serve/config.json"]}`, hardConstraint)
	w.want(t, "files__list_directory", `{"path": "$HOME/.mcp-serve"}`, hardConstraint)
	wantAudited(t, w.Home, "mcp.tool.allowed", "files__read_text_file", "files__read_text_file")
}

func TestFilesystemFailureGoesToTheLog(t *testing.T) {
	t.Parallel()
	w := openWorkspace(t, "fs.write")

	result := callTool(t, w.client, "files__read_text_file", fmt.Sprintf(`{"path": "%s/work/missing.txt"}`, w.Dir))

	wantResult(t, result, "[failed] RUNTIME_TOOL_EXECUTION_FAILED")
	if strings.Contains(result.Text, "ENOENT") {
		t.Errorf("the caller got the upstream's own words: %s", result.Text)
	}
	_, _, err := w.client.Stderr.Await(0, func(line string) bool { return strings.Contains(line, "ENOENT") })
	must(t, err)
}
