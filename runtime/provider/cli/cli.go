// Package cli uses the owner's logged-in claude or codex as a plain model. Each
// request is one run of the program, with all that it could do on its own
// switched off. It knows nothing of tools: put package prompted on top.
//
// Start at [Kinds] and [Kind.New]. The switches that confine each program are
// in claude.go and codex.go.
package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider"
	"openprogram.internal/runtime/provider/internal/picture"
	"openprogram.internal/runtime/tools/external"
)

// defaultModel leaves the choice of model to the CLI.
const defaultModel = "default"

// A Kind is one of the CLIs that can serve as a provider.
type Kind struct {
	// API is the name of both the api and the predefined provider.
	API provider.API
	// Command is the program's usual name, and Login the command that logs in.
	Command, Login string
	// Example is a model to suggest.
	Example string

	dialect dialect
}

// Kinds returns every CLI.
func Kinds() []Kind {
	return []Kind{
		{API: "claude-cli", Command: "claude", Login: "claude auth login", Example: "sonnet", dialect: claude{}},
		{API: "codex-cli", Command: "codex", Login: "codex login", Example: defaultModel, dialect: codex{}},
	}
}

// KindOf returns the CLI that api stands for, if it is one.
func KindOf(api provider.API) (Kind, bool) {
	for _, kind := range Kinds() {
		if kind.API == api {
			return kind, true
		}
	}
	return Kind{}, false
}

// A dialect is how one CLI is confined, asked and understood.
type dialect interface {
	// loginVariables names those of the server's variables that locate or hold
	// the login. An API key is not among them, since it would be billed instead.
	loginVariables() []string
	// prepare sets the run's arguments, variables and input.
	prepare(ctx context.Context, r *run, req model.Request) error
	// read adds a line of output to the draft. An error ends the run at once.
	read(line []byte, d *draft) error
}

// A Config says how to run a CLI.
type Config struct {
	// Name is the provider's.
	Name string
	// Command is a program on the PATH, or an absolute path.
	Command string
	// Env is added to the few variables that the CLI inherits.
	Env   map[string]string
	Model string
	// MaxOutputTokens is zero to leave the limit to the CLI. Codex has no such setting.
	MaxOutputTokens int
}

// New returns a client for one model. It does no I/O.
func (k Kind) New(config Config, host external.Host) model.Client {
	return &client{dialect: k.dialect, config: config, host: host}
}

type client struct {
	dialect  dialect
	config   Config
	host     external.Host
	pictures picture.Fitter
}

// Complete makes one attempt, since both CLIs retry by themselves.
func (c *client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	req = c.pictures.Fit(ctx, req)
	if err := req.Meter.Admit(ctx); err != nil {
		return model.Reply{}, err
	}
	var d draft
	err := c.attempt(ctx, req, &d)
	req.Meter.Record(ctx, d.account(ctx, req, err))
	reply := model.Reply{Text: d.text}
	switch {
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case err != nil:
		return reply, c.report(err)
	}
	reply.Truncated = d.truncated
	return reply, nil
}

func (c *client) attempt(ctx context.Context, req model.Request, d *draft) error {
	dir, err := os.MkdirTemp("", "mcp-serve-cli-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a directory that can be written", err)
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	r := &run{Config: c.config, host: c.host, dir: dir, variables: c.variables()}
	if err := os.Mkdir(r.workDir(), 0o700); err != nil {
		return err
	}
	if err := c.dialect.prepare(ctx, r, req); err != nil {
		return err
	}
	err = r.execute(ctx, r.args, r.input, func(line []byte) error {
		d.started = true
		if err := c.dialect.read(line, d); err != nil || !d.finished {
			return err
		}
		return errEnough
	})
	switch {
	case d.finished:
		return d.failure
	case err == nil:
		return fmt.Errorf("%s ended without an answer", c.config.Command)
	}
	return err
}

// variables returns what the CLI needs to log in and to reach its vendor, and
// then what the owner gives it.
func (c *client) variables() map[string]string {
	wanted := append(c.dialect.loginVariables(),
		"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR")
	variables := map[string]string{}
	for _, entry := range c.host.Environ {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(wanted, name) {
			variables[name] = value
		}
	}
	maps.Copy(variables, c.config.Env)
	return variables
}
