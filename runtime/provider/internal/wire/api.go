// Package wire holds what the model APIs share. [Settings.Encode] adapts a
// request so that any [API] accepts it, and a [Draft] puts a reply together
// from streamed pieces.
package wire

import "net/http"

// An API encodes one protocol's requests and decodes its responses. It does no
// I/O.
type API interface {
	Route() Route
	// SetHeaders adds the API's own headers. The key may be empty.
	SetHeaders(header http.Header, key string)
	// Body returns a struct with the fields that the owner may not set, of which
	// there is at least one. It puts the others in req.Options.
	Body(req *Request) any
	// NewDecoder returns a decoder that writes one response into draft.
	NewDecoder(draft *Draft) Decoder
}

// A Route is where an API is served.
type Route struct {
	// Path follows the version, as in /v1/messages.
	Path string
	// VersionInBase is set when the API's own SDK expects the version to be part
	// of the base URL. A gateway's base URL may then have another version, or
	// none.
	VersionInBase bool
}

// Done is the data with which many servers end a stream.
const Done = "[DONE]"

// A Decoder reads one response, which is either events or one JSON value.
type Decoder interface {
	Event(name string, data []byte) error
	Whole(body []byte) error
	// Replay returns what to give back in [Message.Replay], or nil.
	Replay() any
}

// SetBearer sends the key, if there is one, as both of OpenAI's APIs take it.
func SetBearer(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}
