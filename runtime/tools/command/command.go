// Package command makes a runtime tool of one of the owner's fixed command
// lines. No shell is involved: an argument fills its place and nothing more.
//
// Start with [Spec], which [New] turns into a tool. [Spec.Validate] refuses a
// placeholder through which a caller could choose the program or its code.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

const defaultTimeout = 60 * time.Second

const progressInterval = time.Second

// A Spec is the owner's definition of a command.
type Spec struct {
	Name        string
	Description string
	// Argv is the program and its arguments, which may hold placeholders.
	Argv []string
	// Schema, if nil, allows an optional string for each placeholder.
	Schema *tool.Schema
	// Capability, if empty, is [authority.ProcessExec].
	Capability authority.Capability
	// Dir, if empty or relative, is taken from the home directory.
	Dir string
	// Env is added to a minimal environment.
	Env map[string]string
	// Timeout, if zero, is a minute.
	Timeout time.Duration
	// OKExitCodes, if empty, is just 0.
	OKExitCodes []int
	// PathArgs, unless nil, replaces the usual names of path arguments.
	PathArgs []string
	// ErrorsToAgent shows the agent's model what a failed run printed.
	ErrorsToAgent bool
}

// InputSchema returns Schema, or the default if that is nil.
func (s Spec) InputSchema() *tool.Schema {
	if s.Schema != nil {
		return s.Schema
	}
	return parse(s.Argv, nil).schema()
}

// Program returns the file that the command would run.
func (s Spec) Program(host external.Host) (string, error) {
	if err := s.Validate(); err != nil {
		return "", err
	}
	path, _, err := child.Program{Argv: s.Argv, Env: child.Environment(host, s.Name, s.Env), Dir: s.Dir}.Locate()
	return path, err
}

// Validate reports the first thing wrong with the spec, and how to fix it.
func (s Spec) Validate() error {
	if len(s.Argv) == 0 || s.Argv[0] == "" {
		return errors.New(`argv is empty: list the program and then its arguments, as in ["git", "status"]`)
	}
	if s.Schema != nil {
		if err := s.Schema.Err(); err != nil {
			return fmt.Errorf("input_schema is not a usable JSON Schema: %w", err)
		}
	}
	argv := parse(s.Argv, s.Schema)
	if err := checkFixedCode(s.Argv, argv); err != nil {
		return err
	}
	for _, name := range argv.placeholders() {
		if s.Schema != nil && !s.Schema.Declares(name) {
			return fmt.Errorf("argv has the placeholder {%[1]s}, which input_schema does not declare: "+
				"add %[1]q to its properties, or write {{%[1]s}} for the literal text", name)
		}
	}
	return nil
}

type command struct {
	spec     Spec
	argv     template
	secrets  redact.Secrets
	validate func() error
	env      func() []string
}

// New returns the command as a tool. If the spec is not valid, every call fails.
func New(spec Spec, host external.Host) *tool.Tool {
	spec.Timeout = cmp.Or(spec.Timeout, defaultTimeout)
	if len(spec.OKExitCodes) == 0 {
		spec.OKExitCodes = []int{0}
	}
	c := &command{
		spec:     spec,
		argv:     parse(spec.Argv, spec.Schema),
		secrets:  host.Secrets,
		validate: sync.OnceValue(spec.Validate),
		env:      sync.OnceValue(func() []string { return child.Environment(host, spec.Name, spec.Env) }),
	}
	return &tool.Tool{
		Name:        spec.Name,
		Description: spec.Description,
		Schema:      spec.InputSchema(),
		Capability:  cmp.Or(spec.Capability, authority.ProcessExec),
		External:    true,
		PathArgs:    spec.PathArgs,
		Misplaced:   c.argv.misplaced,
		Run:         c.run,
	}
}

func (c *command) run(ctx context.Context, call *tool.Call) (tool.Result, error) {
	proc, err := c.start(ctx, call)
	if err != nil {
		return nil, err
	}
	defer proc.Close()

	out := capture(proc)
	timeoutErr := c.wait(ctx, call, proc, out)
	proc.Kill()
	out.readers.Wait()

	code, how := proc.Exit()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case out.size.Load() > tool.MaxResult:
		return nil, tool.Fail(tool.TooLarge, "the command's output is over the limit of 4 MiB; ask for less", nil)
	case timeoutErr != nil:
		return nil, tool.FailWithWords(tool.Timeout, "the command did not finish in time", out.explain(timeoutErr, c.secrets), c.words(timeoutErr, out))
	case !slices.Contains(c.spec.OKExitCodes, code):
		return nil, tool.FailWithWords(tool.ExecutionFailed, "the command failed", out.explain(how, c.secrets), c.words(how, out))
	}
	return tool.Text(strings.ToValidUTF8(out.stdout.String(), "\uFFFD")), nil
}

// words returns what the agent's model may be told of a failed run.
func (c *command) words(cause error, out *output) string {
	if !c.spec.ErrorsToAgent {
		return ""
	}
	// The two streams share what room the cause and the labels leave.
	const room = tool.MaxWords - 128
	stderr, stdout := out.ends(c.secrets)
	stderr = lastBytes(stderr, max(room/2, room-len(stdout)))
	return withOutput(cause, stderr, lastBytes(stdout, room-len(stderr))).Error()
}

func (c *command) start(ctx context.Context, call *tool.Call) (*child.Process, error) {
	if err := c.validate(); err != nil {
		return nil, tool.Fail(tool.Unavailable, "the command is not set up correctly", err)
	}
	argv, err := c.argv.expand(call.Arguments)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	proc, err := child.Start(child.Program{Argv: argv, Env: c.env(), Dir: c.spec.Dir})
	switch {
	case errors.Is(err, syscall.E2BIG):
		return nil, tool.Fail(tool.TooLarge, "the arguments are over the system's limit for a command line", err)
	case err != nil:
		return nil, tool.Fail(tool.Unavailable, "the command could not be started", err)
	}
	return proc, nil
}

// wait reports progress until the process exits, prints too much, is cancelled
// or times out. It returns an error only for the time-out.
func (c *command) wait(ctx context.Context, call *tool.Call, proc *child.Process, out *output) error {
	began := time.Now()
	timeout := time.After(c.spec.Timeout)
	progress := time.Tick(progressInterval)
	for {
		select {
		case <-progress:
			call.Progress(tool.Message(fmt.Sprintf("running for %.0f s, %d bytes of output", time.Since(began).Seconds(), out.size.Load())))
		case <-timeout:
			return fmt.Errorf("killed after its timeout of %v", c.spec.Timeout)
		case <-proc.Done():
			return nil
		case <-out.overflow:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// An output collects what a process prints.
type output struct {
	size     atomic.Int64  // of stdout so far
	overflow chan struct{} // closed once size is past the limit

	readers sync.WaitGroup
	stdout  bytes.Buffer // may be read once the readers are done
	stderr  child.Tail
}

func capture(proc *child.Process) *output {
	out := &output{overflow: make(chan struct{})}
	// These copies cannot fail: they stop only when the pipe ends.
	out.readers.Go(func() { _, _ = io.Copy(&out.stderr, proc.Stderr) })
	out.readers.Go(func() {
		if _, err := io.CopyN(out, proc.Stdout, tool.MaxResult+1); err == nil {
			close(out.overflow)
		}
	})
	return out
}

// Write takes the next piece of stdout.
func (o *output) Write(p []byte) (int, error) {
	o.size.Add(int64(len(p)))
	return o.stdout.Write(p)
}

// explain adds the end of the process's output to the cause of its failure.
func (o *output) explain(cause error, secrets redact.Secrets) error {
	stderr, stdout := o.ends(secrets)
	return withOutput(cause, stderr, stdout)
}

// ends returns the end of each stream, without secrets. Test runners and
// linters say what is wrong on stdout.
func (o *output) ends(secrets redact.Secrets) (stderr, stdout string) {
	var tail child.Tail
	_, _ = tail.Write(o.stdout.Bytes())
	return o.stderr.Text(secrets), tail.Text(secrets)
}

func withOutput(cause error, stderr, stdout string) error {
	if stderr != "" {
		cause = fmt.Errorf("%w; stderr: %s", cause, stderr)
	}
	if stdout != "" {
		cause = fmt.Errorf("%w; stdout: %s", cause, stdout)
	}
	return cause
}

// lastBytes cuts text to its last n bytes, and marks the cut.
func lastBytes(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-n:], "")
}
