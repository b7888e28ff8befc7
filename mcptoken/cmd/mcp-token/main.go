// Command mcp-token manages the token that a host presents to mcp-serve.
// It is a thin layer over [mcptoken.Dir].
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"openprogram.internal/mcptoken"
)

// version is set by the linker in a release.
var version = "dev"

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit status: 2 for a usage error and 1 for a failure.
func run(args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr, stateDir: os.Getenv("OPENPROGRAM_MCP_STATE_DIR")}
	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	err := a.dispatch(args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "Error:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(stderr, "Run `mcp-token --help` for usage.")
		return 2
	}
	return 1
}

type usageError string

func (e usageError) Error() string { return string(e) }

// An app is one run of the program. stdout gets only what a script would want.
type app struct {
	stdout, stderr io.Writer
	stateDir       string
}

type command struct {
	name, summary, example string
	run                    func() error
}

const createExample = `export ` + mcptoken.EnvVar + `="$(mcp-token create)"`

func (a *app) commands() []command {
	return []command{
		{"create", "Make the token and print it; an existing one is kept", createExample, a.inDir(a.create)},
		{"check", "Print the client id, or say why " + mcptoken.EnvVar + " would be refused",
			"mcp-token check --state-dir ~/work/.mcp-serve", a.inDir(a.check)},
		{"rotate", "Replace the token and print the new one; running servers stop",
			`export ` + mcptoken.EnvVar + `="$(mcp-token rotate)"`, a.inDir(a.rotate)},
		{"revoke", "Remove the token; running servers stop", "mcp-token revoke", a.inDir(a.revoke)},
		{"version", "Print the version", "mcp-token version", a.version},
	}
}

// dispatch runs the command that args name. Flags may come before it or after.
func (a *app) dispatch(args []string) error {
	flags := flag.NewFlagSet("mcp-token", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("state-dir", "", a.setStateDir)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp), err == nil && slices.Equal(flags.Args(), []string{"help"}):
		return a.printOverview()
	case err != nil:
		return usageError(err.Error())
	}
	chosen, err := choose(flags.Args(), a.commands())
	if err != nil {
		return err
	}
	switch err := flags.Parse(flags.Args()[1:]); {
	case errors.Is(err, flag.ErrHelp):
		return a.printHelp(chosen, "")
	case err != nil:
		return usageError(err.Error())
	case flags.NArg() > 0:
		return usageError(chosen.name + " takes no arguments")
	}
	return chosen.run()
}

// choose returns the command that args start with. Its error repeats what was
// typed only if that is close to a command, since anything else may be a token.
func choose(args []string, commands []command) (command, error) {
	var names []string
	for _, c := range commands {
		names = append(names, c.name)
	}
	if len(args) == 0 {
		return command{}, usageError("name a command: " + strings.Join(names, ", "))
	}
	distance := func(c command) int { return levenshtein.ComputeDistance(strings.ToLower(args[0]), c.name) }
	switch nearest := slices.MinFunc(commands, func(a, b command) int { return distance(a) - distance(b) }); distance(nearest) {
	case 0:
		return nearest, nil
	case 1, 2:
		return command{}, usageError(fmt.Sprintf("unknown command %q; did you mean %q?", args[0], nearest.name))
	}
	return command{}, usageError("unknown command; the commands are " + strings.Join(names, ", "))
}

const helpFormat = `Usage: mcp-token %s [--state-dir DIR]

%s.

Example:
  %s
%s
Flags:
  --state-dir DIR  keep the token in DIR (default $OPENPROGRAM_MCP_STATE_DIR, or ~/.mcp-serve)
`

func (a *app) printHelp(c command, commandList string) error {
	_, err := fmt.Fprintf(a.stdout, helpFormat, c.name, c.summary, c.example, commandList)
	return err
}

func (a *app) printOverview() error {
	var list strings.Builder
	list.WriteString("\nCommands:\n")
	for _, c := range a.commands() {
		fmt.Fprintf(&list, "  %-9s%s\n", c.name, c.summary)
	}
	root := command{name: "COMMAND", summary: "Manage the token that a host presents to mcp-serve", example: createExample}
	return a.printHelp(root, list.String())
}

// setStateDir refuses an empty value. Otherwise `revoke --state-dir "$UNSET"`
// would remove the token in the default directory.
func (a *app) setStateDir(value string) error {
	a.stateDir = value
	if value == "" {
		return errors.New("it is empty; name a directory, or leave the flag out")
	}
	return nil
}

// inDir turns an action on the state directory into a command.
func (a *app) inDir(do func(mcptoken.Dir) error) func() error {
	return func() error {
		dir, err := mcptoken.Locate(a.stateDir)
		if err != nil {
			return err
		}
		return do(dir)
	}
}

func (a *app) create(dir mcptoken.Dir) error {
	if err := dir.Ensure(); err != nil {
		return err
	}
	// The owner's id is made now, so that no server waits for the disk as it starts.
	if _, err := dir.Principal(); err != nil {
		return err
	}
	token, err := dir.Create()
	if err != nil {
		return err
	}
	return a.announce(dir, token, "Give it to each host as "+mcptoken.EnvVar+".")
}

func (a *app) rotate(dir mcptoken.Dir) error {
	token, err := dir.Rotate()
	if err != nil {
		return err
	}
	return a.announce(dir, token, "The old one no longer works: `mcp-serve connect` updates "+mcptoken.EnvVar+" in each host's config.")
}

func (a *app) announce(dir mcptoken.Dir, token, advice string) error {
	if _, err := fmt.Fprintln(a.stdout, token); err != nil {
		return fmt.Errorf("the token is saved in %s, but could not be printed: %w", dir.TokenFile(), err)
	}
	fmt.Fprintf(a.stderr, "Saved the token in %s.\n%s In a shell, run:\n  %s\n", dir.TokenFile(), advice, dir.ExportLine())
	return nil
}

func (a *app) check(dir mcptoken.Dir) error {
	clientID, err := dir.Authenticate(os.Getenv(mcptoken.EnvVar))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.stdout, clientID)
	return err
}

func (a *app) revoke(dir mcptoken.Dir) error {
	if err := dir.Revoke(); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Removed %s. No host can connect until `mcp-token create` makes another.\n", dir.TokenFile())
	return nil
}

func (a *app) version() error {
	_, err := fmt.Fprintln(a.stdout, "mcp-token", version)
	return err
}
