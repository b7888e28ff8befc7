package cli

import (
	"strings"
	"testing"
)

func TestArrange(t *testing.T) {
	for _, tt := range []struct{ name, typed, chosen, want string }{
		{"nothing", "", "mcp-serve", "--"},
		{"a flag last", "ask one two --session s", "ask", "ask --session s -- one two"},
		{"a flag before its command", "--limit 3 memory search tea", "search", "memory search --limit 3 -- tea"},
		{"a flag with its value joined", "memory search --limit=3 tea", "search", "memory search --limit=3 -- tea"},
		{"a switch takes no value", "sessions show --json id", "show", "sessions show --json -- id"},
		{"a value that names a command", "--state-dir memory doctor", "doctor", "doctor --state-dir memory --"},
		{"an argument that names a command", "memory add list help", "add", "memory add -- list help"},
		{"dashes end the flags", "ask -- --session s", "ask", "ask -- --session s"},
		{"a lone dash", "ask -", "ask", "ask -- -"},
		{"a missing value", "ask hello --session", "ask", "ask --session"},
		{"help as a word", "help sessions show", "show", "sessions show --help --"},
		{"version as a flag", "--version", "version", "version --"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := &program{}
			chosen, arranged, _ := arrange(p.build(p.commands()), strings.Fields(tt.typed))
			if got := strings.Join(arranged, " "); chosen.Name != tt.chosen || got != tt.want {
				t.Errorf("got %s, %q; want %s, %q", chosen.Name, got, tt.chosen, tt.want)
			}
		})
	}
}
