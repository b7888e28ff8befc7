package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/runtime/tool"
)

// maxRounds bounds how often one call may come back asking for input.
const maxRounds = 5

var errNeedsInput = errors.New("it will not go on without input that cannot be given")

// call runs one of the upstream's tools.
func (s *Server) call(ctx context.Context, bareName string, call *tool.Call) (tool.Result, error) {
	l, _, err := s.ready(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, unavailable(err)
	}

	timed, cancel := context.WithTimeout(ctx, s.spec.Timeout)
	defer cancel()
	timed, f := l.calls.add(timed, call)
	result, err := l.exchange(timed, bareName, f)
	written := l.calls.remove(f)

	switch {
	case ctx.Err() != nil:
		// A host that always gives up first must not hide a wedged upstream.
		l.doubt(s.spec.Timeout)
		return nil, ctx.Err()
	case err == nil:
		return l.convert(result, written)
	case timed.Err() != nil:
		l.doubt(min(s.spec.Timeout, pingWait))
		return nil, tool.Fail(tool.Timeout, "the upstream server did not answer in time", fmt.Errorf("cancelled after its timeout of %v", s.spec.Timeout))
	}
	return nil, l.failure(ctx, err)
}

// exchange sends the request, and sends it again with a no to each question
// that comes back in place of a result.
func (l *link) exchange(ctx context.Context, bareName string, f *flight) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: bareName, Arguments: f.call.Arguments}
	params.SetProgressToken(f.token)
	for range maxRounds {
		result, err := l.session.CallTool(ctx, params)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == mcp.CodeURLElicitationRequired {
			f.call.Declined() // a question in the form of an error
		}
		if err != nil || !result.NeedsInput() {
			return result, err
		}
		params.RequestState, params.InputResponses = result.RequestState, mcp.InputResponseMap{}
		for key, request := range result.InputRequests {
			if _, ok := request.(*mcp.ElicitParams); ok {
				f.call.Declined()
				params.InputResponses[key] = decline()
			}
		}
		if len(params.InputResponses) < len(result.InputRequests) {
			break // it wants sampling or roots
		}
	}
	return nil, errNeedsInput
}

// failure classifies the error of a call that was neither cancelled nor late.
func (l *link) failure(ctx context.Context, err error) error {
	if cause := context.Cause(l.wire.life); errors.Is(cause, errFrameTooLong) {
		return tooLarge(cause)
	} else if cause != nil {
		return unavailable(l.abandon(cause))
	}
	// The SDK mistakes two of the codes that a server may use for its own.
	_, refused := errors.AsType[*jsonrpc.Error](err)
	if refused || errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, errNeedsInput) {
		return failed(l.describe(ctx, err))
	}
	return unsupported(l.describe(ctx, err)) // a result that the SDK cannot decode
}

func failed(cause error) error {
	return tool.Fail(tool.ExecutionFailed, "the upstream's tool reported an error", cause)
}

func unavailable(cause error) error {
	return tool.Fail(tool.Unavailable, "the upstream server is not running; try again later", cause)
}

func unsupported(cause error) error {
	return tool.Fail(tool.UnsupportedContent, "the upstream's tool gave content other than text or an image", cause)
}

func tooLarge(cause error) error {
	return tool.Fail(tool.TooLarge, "a result from the upstream server is over the limit of 4 MiB; ask for less", cause)
}
