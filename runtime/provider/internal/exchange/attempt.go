package exchange

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

const maxErrorBody = 64 << 10

// How long a server may keep a response open once it has said what matters.
const (
	afterFinish = time.Second           // for the usage, or an error's body
	afterClose  = 50 * time.Millisecond // for the end of the body
)

// attempt sends the request once. On failure the reply has the text so far.
func (c *Client) attempt(ctx context.Context, t try) (model.Reply, *fault.Error) {
	ctx, dog := watch(ctx, !t.quirks.Has(wire.NoStreaming))
	defer dog.stop()

	resp, err := c.post(ctx, t)
	if err != nil {
		return model.Reply{}, dog.explain(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		dog.allow(afterFinish)
		return model.Reply{}, refusal(resp)
	}

	var draft wire.Draft
	decoder := c.API.NewDecoder(&draft)
	body := &meter{source: resp.Body, dog: dog}
	if err := read(body, decoder, &draft, func() { dog.allow(afterFinish) }); err != nil {
		return model.Reply{Text: draft.Text.String()}, dog.explain(err)
	}
	// Only a connection that has been read to its end is used again.
	dog.allow(afterClose)
	_, _ = io.Copy(io.Discard, body)
	return draft.Reply(c.Settings.Origin, t.req, t.quirks, decoder.Replay()), nil
}

func (c *Client) post(ctx context.Context, t try) (*http.Response, error) {
	address := c.Endpoint.url
	if t.fallback {
		address = c.Endpoint.fallback
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(t.body))
	if err == nil {
		req.Header = c.Endpoint.header.Clone()
		client := http.Client{Transport: c.Transport, CheckRedirect: checkRedirect}
		var resp *http.Response
		if resp, err = client.Do(req); err == nil {
			return resp, nil
		}
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL's query may hold a key
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fault.New(model.Unavailable, "%v", err)
	}
	return nil, err
}

// refusal explains a response that is not a success.
func refusal(resp *http.Response) *fault.Error {
	if target, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return fault.New(model.Rejected, "status %d: not following the redirect to %s://%s%s; if that is the provider, put it in base_url",
			resp.StatusCode, target.Scheme, target.Host, target.Path)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	if err != nil || len(body) == maxErrorBody {
		// The last word may be the start of a key.
		body = body[:bytes.LastIndexAny(body, " \n\"}")+1]
	}
	failure := fault.FromStatus(resp.StatusCode, body)
	failure.RetryAfter = retryAfter(resp.Header)
	if resp.Header.Get("X-Should-Retry") == "false" {
		failure.Transient = false
	}
	return failure
}
