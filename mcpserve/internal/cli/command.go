package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3"
	"github.com/peterbourgon/ff/v3/ffcli"

	"openprogram.internal/mcpserve/internal/suggest"
)

// A command is one entry of the command line, with its help.
type command struct {
	// usage is the command's full name, then its arguments in capitals:
	// "[X]" if optional, and "X..." if it may repeat.
	usage   string
	summary string
	example string
	listing bool // it takes --json
	flags   func(*flag.FlagSet)
	run     func(ctx context.Context, args []string) error
	sub     []command
}

func (p *program) commands() command {
	return command{
		usage:   "mcp-serve",
		summary: "Serve MCP on stdin and stdout, to a host that presents the token.",
		example: "mcp-serve init --model ollama/qwen3 --share .\nmcp-serve host claude-code",
		run:     p.serve,
		sub: []command{
			p.initCommand(), p.hostCommand(), p.askCommand(), p.callCommand(), p.doctorCommand(), p.toolsCommand(),
			p.sessionsCommand(), p.memoryCommand(), p.auditCommand(), p.backupCommand(), p.versionCommand(),
		},
	}
}

// run also returns the command that args name, as far as they name one.
func (p *program) run(ctx context.Context, args []string) (*ffcli.Command, error) {
	root := p.build(p.commands())
	root.Options = []ff.Option{ff.WithEnvVarPrefix("OPENPROGRAM_MCP")}
	chosen, args, plain := arrange(root, args)
	if chosen.Subcommands != nil && len(plain) > 0 {
		return chosen, unknownCommand(chosen, plain) // before its flags are found unknown too
	}
	if err := root.Parse(args); err != nil {
		return chosen, parseError(chosen, err)
	}
	return chosen, root.Run(ctx)
}

func (p *program) build(c command) *ffcli.Command {
	words := strings.Fields(c.usage)
	firstArg := slices.IndexFunc(append(words, "END"), func(w string) bool { return w != strings.ToLower(w) })
	fs := flag.NewFlagSet(words[firstArg-1], flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.StringVar(&p.stateDir, "state-dir", "", "keep the token, config and database in `DIR` (default ~/.mcp-serve)")
	fs.StringVar(&p.configFile, "config", "", "read the settings from `FILE` (default config.json in the state directory)")
	fs.Func("turn-timeout", "end each turn after at most `D`, such as 50s", p.setTurnTimeout)
	fs.BoolVar(&p.quietCancel, "quiet-cancel", false, "send no reply to a request that the host cancelled")
	if c.listing {
		fs.BoolVar(&p.json, "json", false, "print JSON")
	}
	if c.flags != nil {
		c.flags(fs)
	}
	built := &ffcli.Command{Name: fs.Name(), ShortUsage: c.usage, ShortHelp: c.summary, LongHelp: c.example, FlagSet: fs}
	for _, sub := range c.sub {
		built.Subcommands = append(built.Subcommands, p.build(sub))
	}
	built.Exec = func(ctx context.Context, args []string) error {
		if c.run == nil {
			return unknownCommand(built, args)
		}
		if err := checkCount(words[firstArg:], len(args)); err != nil {
			return err
		}
		return c.run(ctx, args)
	}
	return built
}

func (p *program) setTurnTimeout(value string) (err error) {
	if p.turnTimeout, err = time.ParseDuration(value); err != nil || p.turnTimeout < 0 {
		return errors.New("want a positive duration, such as 50s")
	}
	return nil
}

func checkCount(wanted []string, got int) error {
	most := len(wanted)
	for i, arg := range wanted {
		if i >= got && !strings.HasPrefix(arg, "[") {
			return usageError(strings.TrimSuffix(arg, "...") + " is missing")
		}
		if strings.Contains(arg, "...") {
			most = math.MaxInt
		}
	}
	if got > most {
		return usageError("too many arguments; quote one that holds spaces")
	}
	return nil
}

func unknownCommand(parent *ffcli.Command, args []string) error {
	var names []string
	for _, sub := range parent.Subcommands {
		names = append(names, sub.Name)
	}
	if len(args) == 0 {
		return usageError("name a command: " + strings.Join(names, ", "))
	}
	if near, ok := suggest.Closest(args[0], names); ok {
		return usageError(fmt.Sprintf("unknown command %q; did you mean %q?", args[0], near))
	}
	return usageError("unknown command; the commands are " + strings.Join(names, ", "))
}

func parseError(c *ffcli.Command, err error) error {
	if errors.Is(err, flag.ErrHelp) {
		return err
	}
	message := cmp.Or(errors.Unwrap(err), err).Error() // without ff's preamble
	name, undefined := strings.CutPrefix(message, "flag provided but not defined: -")
	if !undefined {
		return usageError(strings.NewReplacer("for flag -", "for --", "an argument: -", "a value: --").Replace(message))
	}
	var names []string
	c.FlagSet.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	if near, ok := suggest.Closest(name, names); ok {
		return usageError(fmt.Sprintf("unknown flag --%s; did you mean --%s?", name, near))
	}
	return usageError("unknown flag; put -- before an argument that starts with a dash")
}
