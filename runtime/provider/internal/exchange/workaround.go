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
		if !out.quirks.Has(w.Change) && w.Fits(failure.Complaint) && c.reencode(out, out.quirks|w.Change, out.replyRoom) {
			return true
		}
	}
	return false
}

// shortenReply lowers the limit on the reply when the input fits the context
// but the two together do not. It does so only once, and not if little room is
// left: then the caller should shorten the history instead.
func (c *Client) shortenReply(out *outgoing, failure *fault.Error) bool {
	room := failure.Limit - failure.Requested
	inputFits := failure.Requested > 0 && room > min(failure.Limit/8, ampleReply)
	return inputFits && out.replyRoom == 0 && c.reencode(out, out.quirks, room)
}

// reencode encodes the request anew. It reports false, and
// changes nothing, if the body would be the same.
func (c *Client) reencode(out *outgoing, quirks wire.Quirks, replyRoom int) bool {
	body, err := c.Settings.Encode(out.req, quirks, replyRoom)
	if err != nil || bytes.Equal(body, out.body) {
		return false
	}
	out.quirks, out.replyRoom, out.body = quirks, replyRoom, body
	return true
}
