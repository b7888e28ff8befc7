// Package model is what the agent knows of a language model, whichever API it
// sits behind. It holds types, and does no I/O.
//
// Start at [Client], which turns a [Request] into a [Reply] or an [Error]. A
// request is a whole conversation, made of [Message] values. Its [Meter] may
// refuse each attempt to send it, and is told the [Usage] afterwards.
package model

import (
	"context"
	"encoding/json"
	"slices"
)

// A Client is one model at one provider. It is safe for concurrent use.
type Client interface {
	// Complete returns the model's next message, retrying what is transient.
	// When ctx ends it closes the connection and returns ctx's error. Every
	// other error is an [*Error], or comes from the request's [Meter]. With an
	// error, the reply holds only the text that the last attempt had received.
	Complete(ctx context.Context, req Request) (Reply, error)
}

// A Request is a whole conversation. It starts with a user message, and no
// two user messages are adjacent.
type Request struct {
	System   string
	Messages []Message
	// Tools may be empty although earlier messages hold calls.
	Tools []Tool
	// NoCalls asks for an answer without calls. The tools are still sent, so
	// that the request starts as the one before did. A server may ignore it.
	NoCalls bool
	// Effort is empty to leave it to the model. A model that has no such
	// setting gets the request without it.
	Effort Effort
	// Limits bound the length of the reply, where the API requires a bound.
	Limits Limits
	// Meter is told of every attempt, and of its usage.
	Meter Meter
}

// HasImages reports whether any prompt or result holds an image.
func (r Request) HasImages() bool { return slices.ContainsFunc(r.Messages, Message.HasImages) }

// An Effort is how hard a model is asked to think.
type Effort string

// The efforts, as the config names them.
const (
	Low    Effort = "low"
	Medium Effort = "medium"
	High   Effort = "high"
)

// Efforts returns every effort, the lowest first.
func Efforts() []Effort { return []Effort{Low, Medium, High} }

// A Tool is offered to the model. Clients map names that their API would
// reject to ones that it accepts, and back.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// A Role is who a message is from.
type Role string

// Tool results have no role of their own: each sits in its [Call], so a call
// without a result cannot be expressed.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message is a prompt, an answer, or a step with its calls and results.
// Its Text is blank only if it has calls.
type Message struct {
	Role  Role
	Text  string
	Calls []Call
	// Images are set only on a user message.
	Images []Image
	// Replay is the [Reply.Replay] that came with the message, perhaps from
	// another client.
	Replay json.RawMessage
}

// HasImages reports whether the message or any of its results holds an image.
func (m Message) HasImages() bool {
	return len(m.Images) > 0 || slices.ContainsFunc(m.Calls, func(c Call) bool { return len(c.Result.Images) > 0 })
}

// A Call is the model's request to run a tool.
type Call struct {
	// ID is never empty and is unique within its message, but may repeat
	// across messages, and may come from another API.
	ID   string
	Name string
	// Arguments is always a valid JSON object.
	Arguments json.RawMessage
	// Malformed is set in a reply when the model's arguments were not a JSON
	// object, and have been replaced with {}. Such a call must not run.
	Malformed bool
	// Result is what the tool returned. It is set only in a request.
	Result Result
}

// A Result is what a tool returned. It may be empty.
type Result struct {
	Text   string
	Images []Image
	Failed bool
}

// An Image is a PNG, JPEG, GIF or WebP file.
type Image struct {
	MediaType string
	Data      []byte
}

// A Reply is one response from the model.
type Reply struct {
	Text  string
	Calls []Call
	// Replay is what the provider wants back unchanged, such as signed
	// reasoning. It names its origin, and every other client ignores it.
	Replay json.RawMessage
	// Truncated is set when the model ran into its output limit.
	Truncated bool
}
