package exchange

import (
	"bytes"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

// ampleReply is a number of tokens that is enough for a reply, however large
// the context is.
const ampleReply = 4096

// workAround adds one quirk that answers the server's complaint, and reports
// whether it found one. Local servers send their complaints with status 500.
func (c *Client) workAround(out *outgoing, failure *fault.Error) bool {
	if failure.Complaint == "" || failure.Fault != model.Rejected && failure.Fault != model.Unavailable {
		return false
	}
	for _, w := range wire.Workarounds() {
		if !out.quirks.Has(w.Change) && w.Fits(failure.Complaint) && c.reencode(out, out.settings, out.quirks|w.Change) {
			return true
		}
	}
	return false
}

// shortenReply lowers the limit on the reply when the input fits the context
// but the two together do not. It does so only once, and not if little room is
// left: then the caller should shorten the history instead.
func (c *Client) shortenReply(out *outgoing, failure *fault.Error) bool {
	settings := out.settings
	settings.ReplyRoom = failure.Limit - failure.Requested
	inputFits := failure.Requested > 0 && settings.ReplyRoom > min(failure.Limit/8, ampleReply)
	return inputFits && out.settings.ReplyRoom == 0 && c.reencode(out, settings, out.quirks)
}

// reencode encodes the request with other settings and quirks. It reports
// false, and changes nothing, if the body would be the same.
func (c *Client) reencode(out *outgoing, settings wire.Settings, quirks wire.Quirks) bool {
	body, err := settings.Encode(c.API, out.req, quirks, &c.schemas)
	if err != nil || bytes.Equal(body, out.body) {
		return false
	}
	out.settings, out.quirks, out.body = settings, quirks, body
	return true
}
