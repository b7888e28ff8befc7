// Package wire holds what the model APIs share. [Settings.Encode] adapts a
// request so that any [API] accepts it, and a [Draft] puts a reply together
// from streamed pieces.
package wire

import (
	"encoding/json"
	"net/http"
	"strings"

	"openprogram.internal/runtime/jsonscan"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
)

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

// maxValues limits the values in one piece of JSON. A limit on bytes is not
// enough, since an empty object takes three to send and hundreds to hold.
const maxValues = 100_000

// Unmarshal decodes one event, or a whole response.
func Unmarshal(data []byte, into any) error {
	if len(data) > maxValues && countCommas(data) > maxValues {
		return fault.New(model.ResponseTooLarge, "the response has more than %d JSON values in one piece", maxValues)
	}
	if json.Unmarshal(data, into) != nil {
		return fault.Unreadable(data)
	}
	return nil
}

// countCommas counts the commas outside strings, which is close to the number
// of values.
func countCommas(data []byte) (n int) {
	var scanner jsonscan.Scanner
	for _, b := range data {
		scanner.Step(b)
		if b == ',' && !scanner.InString {
			n++
		}
	}
	return n
}

// Present reports whether a field has a value. Servers write an absent one in
// several ways.
func Present(field json.RawMessage) bool {
	switch string(field) {
	case "", "null", `""`, "{}", "false":
		return false
	}
	return true
}

// Text is a string that some servers send as a list of typed parts.
type Text string

// UnmarshalJSON takes all that [Content] does.
func (t *Text) UnmarshalJSON(data []byte) error {
	var c Content
	err := c.UnmarshalJSON(data)
	*t = c.Text
	return err
}

// Content is the text of a message, of which a part may be marked as a refusal.
type Content struct {
	Text    Text
	Refused bool
}

// UnmarshalJSON takes a string, or the text parts of a list. Anything else
// counts as no text.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(&c.Text))
	}
	if data[0] != '[' {
		return nil
	}
	var parts []struct{ Type, Text, Refusal string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" || part.Type == "refusal" {
			text.WriteString(part.Text + part.Refusal)
		}
		c.Refused = c.Refused || part.Type == "refusal"
	}
	c.Text = Text(text.String())
	return nil
}

// Arguments is JSON text, which servers send in a string or as it is.
type Arguments string

// UnmarshalJSON takes both forms.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = Arguments(data)
	return nil
}

// marshal encodes a value that is made of strings, numbers and valid JSON.
func marshal(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // such a value always marshals
	return encoded
}
