package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/server"
	"openprogram.internal/mcptoken"
)

// errAuthentication is all that a failed start says. `mcp-token check` says why.
var errAuthentication = errors.New("MCP server authentication failed")

// softMemoryLimit is where the collector starts to work harder. Left alone, it
// would let the garbage of large frames double the heap.
const softMemoryLimit = 160 << 20

func (p *program) serve(ctx context.Context, _ []string) (err error) {
	o, err := p.options()
	if err != nil {
		return errAuthentication // there is nowhere that a token could be
	}
	presented := os.Getenv(mcptoken.EnvVar)
	clientID, err := o.Dir.Authenticate(presented)
	if err != nil {
		auditAuthFailure(o.Dir)
		return errAuthentication
	}
	o.KeepLog = true
	defer func() {
		if why := cmp.Or(err, context.Cause(ctx)); why != nil {
			app.LogExit(o, why)
		}
	}()

	a, err := app.Open(o)
	if err != nil {
		return err
	}
	defer a.Close()
	s, err := newServer(a, presented, clientID)
	if err != nil {
		return err
	}
	if isTerminal(p.stdin) {
		fmt.Fprintln(p.stderr, "Waiting for an MCP host on stdin; Ctrl-C stops. `mcp-serve --help` lists the owner's commands.")
	}
	return s.Serve(ctx, p.stdin, p.stdout.w)
}

// newServer readies this process to serve a client that the token has let in.
func newServer(a *app.App, token, clientID string) (*server.Server, error) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	for _, warning := range a.Snapshot().Config.Warnings {
		a.Log.Warn(warning)
	}
	caller, err := authority.Client(a.Principal, clientID)
	return &server.Server{App: a, Caller: caller, Authenticate: func() error {
		_, err := a.Dir.Authenticate(token)
		return err
	}}, err
}

// auditAuthFailure is silent about its own failure, since stderr must hold
// one fixed line.
func auditAuthFailure(dir mcptoken.Dir) {
	if dir.Private() {
		log := auditLog(dir)
		_ = log.Write(audit.Entry{Event: audit.AuthFailed})
		_ = log.Close()
	}
}
