package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/runtime/internal/child"
)

const (
	// baseline is the last revision that opens with initialize.
	baseline = "2025-11-25"
	// newest has the SDK open with server/discover.
	newest = ""
)

// connect starts the program and shakes hands. It opens with initialize,
// since some older servers exit or hang on server/discover, while a newer one
// that has dropped initialize must say so.
func (s *Server) connect(ctx context.Context) (*link, error) {
	l, err := s.open(ctx, baseline)
	if _, refused := errors.AsType[*jsonrpc.Error](err); !refused {
		return l, err
	}
	l, again := s.open(ctx, newest)
	if again != nil {
		return nil, fmt.Errorf("%w; and under the newest revision: %w", err, again)
	}
	return l, nil
}

func (s *Server) open(ctx context.Context, revision string) (*link, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	argv := append([]string{s.spec.Command}, s.spec.Args...)
	proc, err := child.Start(child.Program{Argv: argv, Env: s.env(), Input: true})
	if err != nil {
		return nil, err
	}
	l := newLink(s.life, proc, newJournal(s.host, s.spec.Name))
	s.workers.Go(l.run)

	l.session, err = s.client(l).Connect(ctx, l.wire, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return nil, l.abandon(fmt.Errorf("handshake: %w", l.describe(ctx, err)))
	}
	s.workers.Go(l.watch)
	return l, nil
}

// client offers elicitation, so that a question gets a plain no and is
// audited. It offers neither sampling nor roots.
func (s *Server) client(l *link) *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "mcp-serve", Version: s.host.Version}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{},
			URL:  &mcp.URLElicitationCapabilities{},
		}},
		// Newer revisions announce changes only to a client with a handler.
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { l.changed.Store(true) },
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true},
	})
	// The SDK's own hook would first judge the question's form.
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch method {
			case "elicitation/create":
				l.calls.declineOne()
				return decline(), nil
			case "roots/list", "sampling/createMessage":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "not offered"}
			}
			return next(ctx, method, req)
		}
	})
	return client
}

func decline() *mcp.ElicitResult { return &mcp.ElicitResult{Action: "decline"} }
