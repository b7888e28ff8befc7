// Package server offers the six MCP tools to one authenticated caller.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/stdio"
)

// ErrTokenRevoked is why [Server.Serve] ends when the token has changed.
var ErrTokenRevoked = errors.New("the token has been rotated or revoked")

// A Server serves one connection.
type Server struct {
	App    *app.App
	Caller authority.Identity
	// Authenticate repeats the check that let the caller in.
	Authenticate func() error

	conn         *stdio.Conn
	tools        []fixedTool
	instructions string
	// greeted is set once the client has named a revision, and initialized once
	// it has done so in a handshake. Handlers use them only before Admit.
	greeted, initialized bool
	// promisedReadOnly is set while the host's last tools/list says that
	// prompt_send only reads. That stays true for it, whatever the config becomes.
	promisedReadOnly atomic.Bool
}

// Serve returns when the client has gone or ctx has ended, or with
// [ErrTokenRevoked].
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	s.tools, s.instructions = s.fixedTools(), instructions(s.App.Snapshot())
	s.conn = stdio.New(in, out, stdio.Options{Handle: s.handle, Check: s.checkToken, Busy: s.App.Runner.Busy, Unlimited: promptCancel, Log: s.App.Log})
	sdk := mcp.NewServer(s.implementation(), &mcp.ServerOptions{Capabilities: capabilities(), Instructions: s.instructions})
	// The SDK never sees the handshake, so it is told that there has been one.
	session := &mcp.ServerSessionOptions{State: &mcp.ServerSessionState{InitializeParams: new(mcp.InitializeParams)}}
	// The connection, not the SDK, decides how each call ends.
	if _, err := sdk.Connect(context.WithoutCancel(ctx), s.conn, session); err != nil {
		return err
	}
	context.AfterFunc(s.conn.Context(), s.stopTurns)
	defer s.stopTurns()
	return s.conn.Wait(ctx)
}

// stopTurns ends the turns that have outlasted their calls, once the connection
// is over. None may outlast the token that started it.
func (s *Server) stopTurns() {
	cause := context.Cause(s.conn.Context())
	reason, _ := cancelReason(cause)
	s.App.Runner.Stop(cause, reason)
}

func (s *Server) checkToken() error {
	switch err := s.Authenticate(); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.ENOMEM):
		// This says nothing about the token, and it goes away as calls end.
		s.App.Log.Warn("the token cannot be checked, so new calls are refused", "error", err)
		return &stdio.Error{Code: jsonrpc.CodeInternalError, Message: "the server has run out of open files or memory; try again with fewer calls at once"}
	default:
		return fmt.Errorf("%w: %w", ErrTokenRevoked, err)
	}
}
