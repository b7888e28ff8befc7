package hosts

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"openprogram.internal/mcptoken"
)

const entryName = "mcp-serve"

// A launch is what an entry says, in whichever format.
type launch struct {
	command string
	args    []string
	token   string
	keyVars []string
	// callTimeout outlasts the longest turn.
	callTimeout time.Duration
}

func (l launch) argv() []string { return append([]string{l.command}, l.args...) }

func (l launch) env() map[string]string { return map[string]string{mcptoken.EnvVar: l.token} }

// A stdioServer is the shape that most hosts share.
type stdioServer struct {
	Type      string            `json:"type,omitempty"`
	Command   string            `json:"command"`
	Args      []string          `json:"args"`
	Env       map[string]string `json:"env"`
	TimeoutMS int64             `json:"timeout,omitempty"`
}

func (l launch) stdioServer(kind string) stdioServer {
	return stdioServer{Type: kind, Command: l.command, Args: l.argv()[1:], Env: l.env()}
}

func plainEntry(l launch) string      { return document("mcpServers", l.stdioServer("")) }
func claudeCodeEntry(l launch) string { return document("mcpServers", l.stdioServer("stdio")) }
func vscodeEntry(l launch) string     { return document("servers", l.stdioServer("stdio")) }

func geminiEntry(l launch) string {
	server := l.stdioServer("")
	server.TimeoutMS = l.callTimeout.Milliseconds()
	for _, name := range l.keyVars {
		if _, taken := server.Env[name]; !taken {
			server.Env[name] = "${" + name + "}"
		}
	}
	return document("mcpServers", server)
}

func opencodeEntry(l launch) string {
	return document("mcp", struct {
		Type        string            `json:"type"`
		Command     []string          `json:"command"`
		Environment map[string]string `json:"environment"`
	}{"local", l.argv(), l.env()})
}

func codexEntry(l launch) string {
	var toml strings.Builder
	fmt.Fprintf(&toml, "[mcp_servers.%s]\ncommand = %s\nargs = %s\n", entryName, tomlString(l.command), tomlList(l.args))
	if len(l.keyVars) > 0 {
		fmt.Fprintf(&toml, "env_vars = %s\n", tomlList(l.keyVars))
	}
	fmt.Fprintf(&toml, "tool_timeout_sec = %.0f\n\n", l.callTimeout.Seconds())
	fmt.Fprintf(&toml, "[mcp_servers.%s.env]\n%s = %s\n", entryName, mcptoken.EnvVar, tomlString(l.token))
	return toml.String()
}

func document[S any](section string, server S) string {
	return indentedJSON(map[string]map[string]S{section: {entryName: server}})
}

func indentedJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // strings and numbers always encode
	return text.String()
}

// tomlString is a JSON string, except that TOML also wants DEL escaped.
func tomlString(s string) string {
	return strings.ReplaceAll(strings.TrimSuffix(indentedJSON(s), "\n"), "\x7f", `\u007f`)
}

func tomlList(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = tomlString(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
