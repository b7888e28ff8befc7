package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/stdio"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/tool"
)

// CallLocally is tool_call for a command that plays the host in this process, and
// so can be given progress as typed events. As over a connection, it has a caller's
// authority, keeps a failure's cause for the log, and ends when the token changes.
func (s *Server) CallLocally(ctx context.Context, name string, arguments json.RawMessage, progress func(tool.Event)) (tool.Result, error) {
	request, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(stdio.ErrClosed)
	go func() {
		for request.Err() == nil {
			select {
			case <-ctx.Done():
				end(stdio.ErrCancelled)
			case <-time.After(stdio.CheckInterval):
				if err := s.checkToken(); errors.Is(err, ErrTokenRevoked) {
					s.App.Log.Warn("the call is stopped", "error", err)
					end(ErrTokenRevoked)
				}
			}
		}
	}()

	g, caller := s.App.Snapshot().Gate, tool.Caller{Identity: s.Caller, RequestID: name}
	result, err := g.Call(request, gate.Request{Caller: caller, Tool: name, Arguments: arguments, Progress: withHeartbeat(request, progress)})
	if reason, ok := cancelReason(err); ok {
		g.Note(caller, audit.Entry{Event: audit.RequestCancelled, Reason: reason})
		return nil, cmp.Or(ctx.Err(), err)
	}
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return nil, errors.New(failure.Public())
	}
	return result, err
}
