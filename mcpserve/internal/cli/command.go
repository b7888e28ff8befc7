package cli

import (
	"context"
	"errors"
	"flag"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3"
	"github.com/peterbourgon/ff/v3/ffcli"

	"openprogram.internal/mcpserve/internal/hosts"
)

// A command is one entry of the command line, with its help.
type command struct {
	// usage is the command's full name, then its arguments in capitals:
	// "[X]" if optional, and "X..." if it may repeat.
	usage   string
	summary string
	example string
	listing bool // A listing takes --json.
	flags   func(*flag.FlagSet)
	run     func(ctx context.Context, args []string) error
	sub     []command
}

func (p *program) serveCommand() command {
	return command{
		usage:   "mcp-serve",
		summary: "Serve MCP on stdin and stdout, to a host that presents the token.",
		example: "mcp-serve init --model ollama/qwen3 --projects ~/src\nmcp-serve connect",
		run:     p.serve,
	}
}

// commands returns the server's command, with the owner's below it.
func (p *program) commands() command {
	top := p.serveCommand()
	top.sub = []command{
		p.initCommand(), p.connectCommand(), p.hostCommand(), p.reviewCommand(), p.askCommand(), p.callCommand(), p.doctorCommand(),
		p.toolsCommand(), p.exposeCommand(),
		p.sessionsCommand(), p.memoryCommand(), p.usageCommand(), p.logsCommand(), p.auditCommand(), p.backupCommand(), p.compactCommand(), p.versionCommand(),
	}
	return top
}

// startsServer reports whether args are nothing but valid flags of the server.
func startsServer(args []string) bool {
	var trial program
	flags := trial.build(trial.serveCommand()).FlagSet
	return flags.Parse(args) == nil && flags.NArg() == 0
}

// run parses args and runs their command. It also returns that command, or its
// nearest parent that args name, so that the caller can print its usage.
func (p *program) run(ctx context.Context, args []string) (*ffcli.Command, error) {
	top := p.serveCommand()
	if !startsServer(args) { // Every host window starts one, so it does not pay for the other commands.
		top = p.commands()
	}
	root := p.build(top)
	root.Options = []ff.Option{ff.WithEnvVarPrefix("OPENPROGRAM_MCP")}
	chosen, args, positional := arrange(root, args)
	if err := explainParseError(chosen, positional, root.Parse(args)); err != nil {
		return chosen, err
	}
	return chosen, root.Run(ctx)
}

// build turns c and its subcommands into ffcli's form.
func (p *program) build(c command) *ffcli.Command {
	words := strings.Fields(c.usage)
	firstArg := slices.IndexFunc(words, func(w string) bool { return w != strings.ToLower(w) })
	if firstArg < 0 {
		firstArg = len(words)
	}
	fs := flag.NewFlagSet(words[firstArg-1], flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.Func("state-dir", "keep the token, config and database in `DIR` (default ~/.mcp-serve)", setTo(&p.stateDir))
	fs.Func("config", "read the settings from `FILE` (default config.json in the state directory)", setTo(&p.configFile))
	fs.Func("project", "work in the project at `DIR` (default the working directory)", p.setProject)
	fs.Func("turn-timeout", "end each turn after at most `D`, such as 50s", setDuration(func(d time.Duration) { p.turnTimeout = d }))
	fs.Func("reply-within", "answer each call within `D`, and let a longer turn go on", setDuration(func(d time.Duration) { p.replyWithin = &d }))
	fs.Func("host", "allow for the habits of the host `NAME`, and label its usage", p.setHost)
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
			return usageError("name a command: " + strings.Join(commandNames(built), ", "))
		}
		if err := checkArgCount(words[firstArg:], len(args)); err != nil {
			return err
		}
		return c.run(ctx, args)
	}
	return built
}

// setTo returns a flag's setter. It refuses an empty value, which is more
// likely an unset shell variable than a wish for the default.
func setTo(target *string) func(string) error {
	return func(value string) error {
		*target = value
		if value == "" {
			return errors.New("it is empty; give a value, or leave the flag out")
		}
		return nil
	}
}

func appendTo(values *[]string) func(string) error {
	return func(value string) error {
		*values = append(*values, value)
		return nil
	}
}

func setDuration(set func(time.Duration)) func(string) error {
	return func(value string) error {
		d, err := time.ParseDuration(value)
		if err != nil || d < 0 {
			return errors.New("want a positive duration, such as 50s")
		}
		set(d)
		return nil
	}
}

func (p *program) setHost(name string) (err error) {
	p.hostName = name
	p.hostHabits, err = hosts.HabitsOf(name)
	return err
}

func checkArgCount(wanted []string, got int) error {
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
