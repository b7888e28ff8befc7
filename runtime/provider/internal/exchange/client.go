// Package exchange carries a request to a model over HTTP and brings back the
// reply, through retries and workarounds, for any [wire.API]. Start at
// [Client.Complete].
package exchange

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/picture"
	"openprogram.internal/runtime/provider/internal/wire"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
)

const (
	maxErrorText = 1000
	// maxRequest is the smallest limit that a vendor puts on a body with images.
	maxRequest = 20_000_000
)

// A Client is a [model.Client]. Its fields must not change once it is in use.
type Client struct {
	Settings  wire.Settings
	Endpoint  *Endpoint
	Transport http.RoundTripper
	Secrets   redact.Secrets
	// Quirks are those that the server is known to have.
	Quirks wire.Quirks

	pictures     picture.Fitter
	learntQuirks atomic.Uint32 // the lasting wire.Quirks that have worked
	usesFallback atomic.Bool   // the endpoint's second URL has worked
}

// An outgoing request is a [model.Request] in the form in which it will be sent
// next. Workarounds change it between attempts.
type outgoing struct {
	req       model.Request
	quirks    wire.Quirks
	replyRoom int // as in [wire.Settings.Encode]
	body      []byte
	fallback  bool // send it to the endpoint's second URL
}

// A response is a reply, or the part of one that came before a pause.
type response struct {
	model.Reply
	paused bool
}

// exchange sends req until it gets a response, or nothing is left to try.
func (c *Client) exchange(ctx context.Context, req model.Request) (response, error) {
	out := outgoing{req: req, quirks: c.Quirks | wire.Quirks(c.learntQuirks.Load()), fallback: c.usesFallback.Load()}
	var err error
	if out.body, err = c.Settings.Encode(req, out.quirks, 0); err != nil {
		return response{}, c.report(fault.New(model.Rejected, "encoding the request: %v", err))
	}
	if len(out.body) > maxRequest && req.HasImages() && ctx.Err() == nil {
		return response{}, c.report(fault.New(model.ContextOverflow, "with its images, the request is larger than %d MB", maxRequest/1_000_000))
	}
	var retries retrier
	var notFound *fault.Error // the 404 from the endpoint's first URL
	for {
		if err := req.Meter.Admit(ctx); err != nil {
			return response{}, err
		}
		var a attempt
		reply, failure := c.send(ctx, out, &a)
		partial := response{Reply: model.Reply{Text: reply.Text}}
		req.Meter.Record(ctx, a.account(ctx, req, failure))
		if err := ctx.Err(); err != nil {
			return partial, err
		}
		if failure == nil {
			c.learntQuirks.Or(uint32(out.quirks & wire.Lasting))
			c.usesFallback.Store(out.fallback)
			return response{reply, a.draft.Paused}, nil
		}
		if isNotFound(failure) && !out.fallback && c.Endpoint.fallback != "" {
			out.fallback, notFound = true, failure
			continue
		}
		if c.workAround(&out, failure) || c.shortenReply(&out, failure) || retries.wait(ctx, failure) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return partial, err
		}
		if isNotFound(failure) && notFound != nil {
			failure = fault.New(model.Rejected, "%v; and with /v1 added, %v", notFound, failure)
		}
		return partial, c.report(failure)
	}
}

func isNotFound(failure *fault.Error) bool { return failure.Status == http.StatusNotFound }

// report turns a failure into an error that is safe to log: one short line,
// with no secret.
func (c *Client) report(failure *fault.Error) error {
	text := fmt.Sprintf("provider %s at %s: %s", c.Settings.Origin.Provider, c.Endpoint.logURL, failure.Text)
	// Secrets are hidden before the cut, since half a key is not recognised.
	text = c.Secrets.Hide(c.Endpoint.credentials.Hide(text))
	if len(text) > maxErrorText {
		text = tool.Clip(text, maxErrorText) + "…"
	}
	text = fault.OneLine(strings.ToValidUTF8(text, ""))
	return &model.Error{Fault: failure.Fault, Limit: failure.Limit, Requested: failure.Requested, Unexplained: failure.Unexplained, Cause: errors.New(text)}
}
