package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

const progressInterval = time.Second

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
