package cli

import (
	"strings"
	"testing"

	"github.com/peterbourgon/ff/v3/ffcli"
)

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	p := &program{}
	var check func(c *ffcli.Command)
	check = func(c *ffcli.Command) {
		_, examples, _ := strings.Cut(helpFor(c), "\nExample:\n")
		if !strings.Contains(examples, c.Name) {
			t.Errorf("%s has no example of itself: %q", c.ShortUsage, examples)
		}
		for line := range strings.Lines(examples) {
			_, typed, _ := strings.Cut(line, "mcp-serve ")
			root := p.build(p.commands())
			chosen, args, plain := arrange(root, strings.Fields(typed))
			if err := root.Parse(args); err != nil || chosen.Subcommands != nil && plain != nil {
				t.Errorf("the example %q names no command, or does not parse: %v", line, err)
			}
		}
		for _, sub := range c.Subcommands {
			check(sub)
		}
	}
	check(p.build(p.commands()))
}
