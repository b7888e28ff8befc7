package exchange

import (
	"bytes"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

// ampleReply is room enough for a reply, in tokens, however large the context.
const ampleReply = 4096

// workAround adds to t one quirk that may answer a rejection, if any does.
func (c *Client) workAround(t *try, failure *fault.Error) bool {
	if failure.Fault != model.Rejected {
		return false
	}
	for _, quirk := range wire.Workarounds(failure.Complaint) {
		if !t.quirks.Has(quirk) && c.amend(t, t.settings, t.quirks|quirk) {
			return true
		}
	}
	return false
}

// fitReply asks, once, for a shorter reply if only the reply did not fit the
// context. When little room is left, it is the history that should give way.
func (c *Client) fitReply(t *try, failure *fault.Error) bool {
	settings := t.settings
	settings.ReplyRoom = failure.Limit - failure.Requested
	inputFits := failure.Requested > 0 && settings.ReplyRoom > min(failure.Limit/8, ampleReply)
	return inputFits && t.settings.ReplyRoom == 0 && c.amend(t, settings, t.quirks)
}

// amend gives t the settings and quirks, if they make a different request.
func (c *Client) amend(t *try, settings wire.Settings, quirks wire.Quirks) bool {
	body, err := settings.Encode(c.API, t.req, quirks)
	if err != nil || bytes.Equal(body, t.body) {
		return false
	}
	t.settings, t.quirks, t.body = settings, quirks, body
	return true
}
