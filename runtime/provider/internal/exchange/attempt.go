package exchange

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

const maxErrorBody = 64 << 10

// These bound how long a server may keep a response open after the part that
// matters has arrived.
const (
	waitAfterFinish = time.Second           // for the usage, or an error's body
	waitAfterClose  = 50 * time.Millisecond // for the end of the body
)

// An attempt is one sending of a request, as far as it has come.
type attempt struct {
	sent  atomic.Bool // the server may have the whole request
	draft wire.Draft
}

// send sends the request once. On failure the reply has the text so far.
func (c *Client) send(ctx context.Context, out outgoing, a *attempt) (model.Reply, *fault.Error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) {
		if info.Err == nil {
			a.sent.Store(true)
		}
	}})
	ctx, watchdog := startWatchdog(ctx, !out.quirks.Has(wire.NoStreaming))
	defer watchdog.stop()

	resp, err := c.post(ctx, out)
	if err != nil {
		return model.Reply{}, watchdog.classify(err)
	}
	defer resp.Body.Close()
	a.sent.Store(true)
	if resp.StatusCode/100 != 2 {
		watchdog.endWithin(waitAfterFinish)
		return model.Reply{}, statusFailure(resp)
	}

	draft := &a.draft
	decoder := c.Settings.API.NewDecoder(draft)
	body := &watchedBody{source: resp.Body, watchdog: watchdog}
	err = read(body, decoder, draft, func() { watchdog.endWithin(waitAfterFinish) })
	if draft.Failure != nil {
		err = draft.Failure
	}
	if overflow := silentOverflow(draft, out.req.Limits.Context.Tokens); overflow != nil {
		err = overflow
	}
	if err != nil {
		return model.Reply{Text: draft.Answer()}, watchdog.classify(err)
	}
	// Only a connection that has been read to its end is used again.
	watchdog.endWithin(waitAfterClose)
	_, _ = io.Copy(io.Discard, body)
	reply, err := draft.Reply(c.Settings.Origin, out.req, out.quirks, decoder.Replay())
	if err != nil {
		return reply, watchdog.classify(err)
	}
	return reply, nil
}

// silentOverflow recognises a server that answers too long a request with
// nothing but its size. It returns nil for any other response.
func silentOverflow(draft *wire.Draft, limit int) *fault.Error {
	input := draft.ReportedUsage().Input
	if limit == 0 || input < limit || draft.OutputBytes() > 0 || draft.Failure != nil || !draft.Stopped() {
		return nil
	}
	failure := fault.New(model.ContextOverflow, "the response is empty, and counts %d tokens of input in a context of %d", input, limit)
	failure.Limit, failure.Requested = limit, input
	return failure
}

func (c *Client) post(ctx context.Context, out outgoing) (*http.Response, error) {
	address := c.Endpoint.url
	if out.fallback {
		address = c.Endpoint.fallback
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(out.body))
	if err != nil {
		return nil, transportError(err)
	}
	req.Header = c.Endpoint.header.Clone()
	client := http.Client{Transport: c.Transport, CheckRedirect: checkRedirect}
	resp, err := client.Do(req)
	return resp, transportError(err)
}

// transportError removes the URL from err, since its query may hold a key. It
// also marks a bad certificate as not worth a retry.
func transportError(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(model.Unavailable, "%v", err)
	}
	return err
}

// statusFailure explains a response that is not a success.
func statusFailure(resp *http.Response) *fault.Error {
	if target, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		failure := fault.New(model.Rejected, "status %d: not following the redirect to %s://%s%s; if that is the provider, put it in base_url",
			resp.StatusCode, target.Scheme, target.Host, target.Path)
		failure.Stated = true
		return failure
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	if err != nil || len(body) == maxErrorBody {
		// The body is cut short. Its last word may be half of a key, which
		// redaction would not recognise.
		body = body[:bytes.LastIndexAny(body, " \n\"}")+1]
	}
	failure := fault.FromStatus(resp.StatusCode, body)
	failure.RetryAfter = retryAfter(resp.Header)
	if resp.Header.Get("X-Should-Retry") == "false" {
		failure.Transient = false
	}
	return failure
}
