package sessions

import (
	"encoding/json"
	"time"
)

// A Kind is the part that a message plays in a turn.
type Kind string

// A turn is a Prompt, any number of Steps and, unless it was cut short, an
// Answer. A Step holds the model's text, its calls and their outputs, so no
// crash or rewind can part a call from its result.
const (
	Prompt Kind = "prompt"
	Step   Kind = "step"
	Answer Kind = "answer"
)

// A Message is one node of a session's tree. It never changes once stored.
type Message struct {
	ID string
	// Depth is 1 for a session's first message, and otherwise its parent's
	// plus one.
	Depth     int
	Kind      Kind
	Text      string
	Speaker   Speaker
	CreatedAt time.Time

	// Failure is the code of a failed answer.
	Failure string
	Model   string
	Calls   []Call
	// Replay is opaque to the store, and comes back byte for byte.
	Replay json.RawMessage
	Usage  Usage
	Window Window
}

// A Speaker is on whose authority a message was written.
type Speaker struct{ Kind, ID, Tier string }

// A Call is one use of a tool, with its result.
type Call struct {
	ID, Name  string
	Arguments json.RawMessage
	Failed    bool
	// Output is given to [Turn.Append], and read back only by
	// [Store.LoadOutputs].
	Output Output
	// Summary is computed by [Turn.Append].
	Summary Summary
}

// An Output is all that a tool returned.
type Output struct {
	Text   string
	Images []Image
}

// An Image is a picture in an [Output].
type Image struct {
	MediaType string
	Data      []byte
}

// A Summary stands in for an [Output] that has not been loaded.
type Summary struct {
	// Head is the first 200 bytes of the text, in whole characters.
	Head string
	// Bytes is the length of the text, and Images the number of images.
	Bytes, Images int
}

// Usage counts the tokens of one model request.
type Usage struct{ Input, Cached, Output int }

// A Window records, for the agent loop, which part of the history the model
// was sent. From and WholeFrom are depths.
type Window struct{ Configured, Tokens, From, WholeFrom int }
