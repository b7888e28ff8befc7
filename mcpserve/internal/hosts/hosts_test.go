package hosts

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

const token = "t0ken-t0ken"

func usual() Server {
	return Server{Command: "/bin/mcp-serve", Token: token, TurnTimeout: 20 * time.Minute, Home: "/home/me", GOOS: "linux"}
}

func render(t *testing.T, name string, s Server) (text, notes string) {
	t.Helper()
	entry, err := Render(name, s)
	if err != nil {
		t.Fatal(err)
	}
	return entry.Text, strings.Join(entry.Notes, "\n")
}

func TestEntries(t *testing.T) {
	const command, env = `"command":"/bin/mcp-serve"`, `{"OPENPROGRAM_MCP_TOKEN":"` + token + `"}`
	wants := map[string]struct{ file, text string }{
		"claude-code": {".claude.json",
			`{"mcpServers":{"mcp-serve":{"type":"stdio",` + command + `,"args":["--quiet-cancel"],"env":` + env + `}}}`},
		"claude-desktop": {".config/Claude/claude_desktop_config.json",
			`{"mcpServers":{"mcp-serve":{` + command + `,"args":["--turn-timeout","50s"],"env":` + env + `}}}`},
		"cursor": {".cursor/mcp.json",
			`{"mcpServers":{"mcp-serve":{` + command + `,"args":["--turn-timeout","50s"],"env":` + env + `}}}`},
		"vscode": {".config/Code/User/mcp.json",
			`{"servers":{"mcp-serve":{"type":"stdio",` + command + `,"args":[],"env":` + env + `}}}`},
		"gemini": {".gemini/settings.json",
			`{"mcpServers":{"mcp-serve":{` + command + `,"args":[],"env":` + env + `,"timeout":1210000}}}`},
		"opencode": {".config/opencode/opencode.json",
			`{"mcp":{"mcp-serve":{"type":"local","command":["/bin/mcp-serve"],"environment":` + env + `}}}`},
		"codex": {".codex/config.toml", `[mcp_servers.mcp-serve]
command = "/bin/mcp-serve"
args = []
tool_timeout_sec = 1210

[mcp_servers.mcp-serve.env]
OPENPROGRAM_MCP_TOKEN = "` + token + `"
`},
	}
	if len(Names()) != len(wants) {
		t.Errorf("Names() = %q; want %d", Names(), len(wants))
	}
	for name, want := range wants {
		text, notes := render(t, name, usual())
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(text)) == nil {
			text = compact.String()
		}
		if text != want.text {
			t.Errorf("%s:\n got %s\nwant %s", name, text, want.text)
		}
		if !strings.Contains(notes, "/home/me/"+want.file) || strings.Contains(notes, token) || strings.Contains(notes, "api_key_file") {
			t.Errorf("%s: notes should name %s, and neither the token nor a key file:\n%s", name, want.file, notes)
		}
	}
}

func TestEntriesFollowTheServer(t *testing.T) {
	t.Chdir("/")
	withKeys := func(s *Server) { s.KeyVars = []string{"B_KEY", "A_KEY", "B_KEY"} }
	for _, test := range []struct {
		host         string
		change       func(*Server)
		inText, note string
	}{
		{"cursor", func(s *Server) { s.Token = "" }, tokenPlaceholder, "Replace " + tokenPlaceholder},
		{"cursor", func(s *Server) { s.TurnTimeout = 30 * time.Second }, `"args": []`, "Merge"},
		{"cursor", func(s *Server) { s.TurnTimeout = 0 }, `"50s"`, `"continue"`},
		{"cursor", func(s *Server) { s.Home = "" }, token, "~/.cursor/mcp.json"},
		{"cursor", func(s *Server) { s.GOOS = "darwin" }, token, "/home/me/.cursor/mcp.json"},
		{"claude-desktop", func(s *Server) { s.GOOS = "darwin" }, token, "/home/me/Library/Application Support/Claude/"},
		{"claude-desktop", withKeys, token, "A_KEY and B_KEY, and claude-desktop does not pass"},
		{"codex", withKeys, `env_vars = ["A_KEY", "B_KEY"]`, "api_key_file"},
		{"gemini", withKeys, `"A_KEY": "${A_KEY}"`, "api_key_file"},
		{"gemini", func(s *Server) { s.StateDir = "/a$b" }, `"/a$b"`, "for a variable"},
		{"codex", func(s *Server) { s.ConfigFile = "my.json" }, `["--config", "/my.json"]`, "Merge"},
	} {
		s := usual()
		test.change(&s)
		if text, notes := render(t, test.host, s); !strings.Contains(text, test.inText) || !strings.Contains(notes, test.note) {
			t.Errorf("%s: want %q in the entry and %q in the notes:\n%s%s", test.host, test.inText, test.note, text, notes)
		}
	}
}

func TestRenderRefuses(t *testing.T) {
	for _, test := range []struct{ host, command, want string }{
		{"Claude Code", "/a", `did you mean "claude-code"?`},
		{"gemini-cli", "/a", `did you mean "gemini"?`},
		{"emacs", "/a", "use one of claude-code, "},
		{"codex", "mcp-serve", "absolute"},
		{"codex", "/caf\xE9", "not UTF-8"},
	} {
		if _, err := Render(test.host, Server{Command: test.command}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got error %v", test, err)
		}
	}
}

// argvIn reads an entry back as its host would.
func argvIn(name, text string) ([]string, error) {
	if name == "opencode" {
		var doc map[string]map[string]struct{ Command []string }
		err := json.Unmarshal([]byte(text), &doc)
		return doc["mcp"][entryName].Command, err
	}
	unmarshal := json.Unmarshal
	if name == "codex" {
		unmarshal = toml.Unmarshal
	}
	var doc map[string]map[string]struct {
		Command string
		Args    []string
	}
	err := unmarshal([]byte(text), &doc)
	for _, section := range doc {
		return append([]string{section[entryName].Command}, section[entryName].Args...), err
	}
	return nil, err
}

func FuzzAnyPathSurvives(f *testing.F) {
	for _, seed := range []string{"with space", `q"uo'te\`, "é😀<&>", "\n\t\b\f\x01\x1b\x7f\u0085\u2028", `"""]#%s`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if !utf8.ValidString(name) || strings.Contains(name, "/") {
			return
		}
		s := usual()
		s.Command, s.StateDir, s.ConfigFile = "/c"+name, "/s"+name, "/f"+name
		want := []string{s.Command, "--state-dir", s.StateDir, "--config", s.ConfigFile}
		for _, host := range Names() {
			text, _ := render(t, host, s)
			if got, err := argvIn(host, text); err != nil || len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
				t.Errorf("%s: read back %q, %v from\n%s", host, got, err, text)
			}
		}
	})
}
