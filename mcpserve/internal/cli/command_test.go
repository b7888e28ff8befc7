package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitArgs(t *testing.T) {
	for _, tt := range []struct{ name, typed, chosen, want string }{
		{"nothing", "", "mcp-serve", "--"},
		{"a flag last", "ask one two --session s", "ask", "--session s -- one two"},
		{"a flag before its command", "--limit 3 memory search tea", "search", "--limit 3 -- tea"},
		{"a flag with its value joined", "memory search --limit=3 tea", "search", "--limit=3 -- tea"},
		{"a switch takes no value", "sessions show --json id", "show", "--json -- id"},
		{"a value that names a command", "--state-dir memory doctor", "doctor", "--state-dir memory --"},
		{"an argument that names a command", "memory add list help", "add", "-- list help"},
		{"dashes end the flags", "ask -- --session s", "ask", "-- --session s"},
		{"a lone dash", "ask -", "ask", "-- -"},
		{"a missing value", "ask hello --session", "ask", "--session -- hello"},
		{"help as a word", "help sessions show", "show", "--help --"},
		{"version as a flag", "--version", "version", "--"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := &program{}
			chosen, flags, positional := p.splitArgs(p.rootCommand(), strings.Fields(tt.typed))
			name, _ := chosen.signature()
			if got := strings.Join(slices.Concat(flags, []string{"--"}, positional), " "); name != tt.chosen || got != tt.want {
				t.Errorf("got %s, %q; want %s, %q", name, got, tt.chosen, tt.want)
			}
		})
	}
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	p := &program{}
	var check func(c command)
	check = func(c command) {
		_, examples, _ := strings.Cut(p.helpFor(c), "\nExample:\n")
		if name, _ := c.signature(); !strings.Contains(examples, name) {
			t.Errorf("%s has no example of itself: %q", c.usage, examples)
		}
		for line := range strings.Lines(examples) {
			_, typed, _ := strings.Cut(line, "mcp-serve ")
			chosen, flags, positional := p.splitArgs(p.rootCommand(), strings.Fields(typed))
			_, takes := chosen.signature()
			if err := p.flagSet(chosen).Parse(flags); err != nil || chosen.sub != nil && len(takes) == 0 && positional != nil {
				t.Errorf("the example %q names no command, or does not parse: %v", line, err)
			}
		}
		for _, sub := range c.sub {
			check(sub)
		}
	}
	check(p.rootCommand())
}
