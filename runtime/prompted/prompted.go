// Package prompted gives tools to a model that has no tool calling. The tools
// are described in the system prompt, and calls are read from the reply's text.
//
// [Always] and [WhenRefused] wrap a [model.Client]. A reply may quote a call that
// some file held, so a call counts only if it has the conversation's key, or if
// nothing in the request could be its source.
package prompted

import (
	"context"
	"errors"
	"sync/atomic"

	"openprogram.internal/runtime/model"
)

// Always returns a client that never sends inner a tool, a call or a result
// except as text.
func Always(inner model.Client) model.Client { return client{inner} }

type client struct{ inner model.Client }

func (c client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	key := keyOf(req)
	reply, err := c.inner.Complete(ctx, asText(req, key))
	if err != nil || len(req.Tools) == 0 {
		return reply, err
	}
	// Some servers pick calls out of the text even when they were sent no tools.
	// They cannot tell a quotation, so such calls are judged like any others.
	r := reader{tools: req.Tools, key: key, sent: &requestText{request: req}}
	text, calls := r.read(withCalls(reply.Text, reply.Calls, ""))
	if text != reply.Text || len(calls) > 0 {
		reply.Replay = nil // It belongs to the reply as the model wrote it.
	}
	reply.Text, reply.Calls = text, calls
	if req.NoCalls {
		reply.Calls = nil
	}
	return reply, nil
}

// WhenRefused returns a client that uses inner's own tool calling until that
// fails with [model.ToolsUnsupported], and is like [Always] from then on.
func WhenRefused(inner model.Client) model.Client { return &fallback{inner: inner} }

type fallback struct {
	inner   model.Client
	refused atomic.Bool
}

func (f *fallback) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if !f.refused.Load() {
		reply, err := f.inner.Complete(ctx, req)
		if refusal, ok := errors.AsType[*model.Error](err); !ok || refusal.Fault != model.ToolsUnsupported {
			return reply, err
		}
		f.refused.Store(true)
	}
	return Always(f.inner).Complete(ctx, req)
}
