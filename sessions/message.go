package sessions

import (
	"context"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"openprogram.internal/sessions/internal/db"
)

// A Kind is the part that a message plays in a turn.
type Kind string

// A turn is a Prompt, any number of Steps and, unless it was cut short, an
// Answer. A Step holds the model's text, its calls and their outputs, so no
// crash or rewind can separate a call from its result.
const (
	Prompt Kind = "prompt"
	Step   Kind = "step"
	Answer Kind = "answer"
)

// A Message is one node of a session's tree. Only its Briefing ever changes.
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
	// Withheld marks the answer of a turn that a provider's safety system ended.
	Withheld bool
	Model    string
	Calls    []Call
	// Replay is opaque to the store, and comes back byte for byte.
	Replay json.RawMessage
	Usage  Usage
	Window Window
	// Briefing is set by [Turn.Brief], and ignored by [Turn.Append].
	Briefing Briefing
}

// A Speaker is the party on whose authority a message was written.
type Speaker struct{ Kind, ID, Tier string }

// Usage counts tokens. On a message, they are those of every request that it took.
type Usage struct{ Input, Cached, Output int }

// A Window records, for the agent loop, which part of the history the model
// was sent. From and WholeFrom are depths.
type Window struct{ Configured, Tokens, From, WholeFrom int }

const headBytes = 200

// A Call is one use of a tool, with its result.
type Call struct {
	ID, Name  string
	Arguments json.RawMessage
	Failed    bool
	// Output is given to [Turn.Append], and read back only by
	// [View.LoadOutputs].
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

// A branch is read in pages, with no connection held in between. They are
// small, so that a caller who stops early has read little.
const (
	maxPageRows  = 16
	maxPageBytes = 256 << 10
)

// The unary plus hides a parameter's value from the planner, which would
// otherwise compile the statement again for each value.
const (
	selectActive     = "SELECT key, " + messageColumns + " FROM messages WHERE session = +? AND active = 1 AND key < +? "
	selectBranch     = selectActive + "ORDER BY key DESC"
	selectTranscript = selectActive + "AND kind <> 'step' ORDER BY key DESC"
)

// Branch yields the active branch, newest first and without outputs, at a
// cost in proportion to what is consumed. The loop may use the store. An error
// ends the sequence: it is [ErrNotFound] if the session does not exist, or if
// the part being read is deleted or rewound meanwhile.
func (v *View) Branch(ctx context.Context, sessionID string) iter.Seq2[Message, error] {
	return v.walk(ctx, selectBranch, sessionID, "")
}

// TranscriptBefore is like [View.Branch], but leaves out steps, and starts
// behind the message before unless that is "". A message that is not on the
// active branch is [ErrNotFound].
func (v *View) TranscriptBefore(ctx context.Context, sessionID, before string) iter.Seq2[Message, error] {
	return v.walk(ctx, selectTranscript, sessionID, before)
}

// TranscriptTail returns the prompts and answers of the active branch, oldest
// first. It reads back only until it has over maxText bytes of text, and counts
// the earlier messages that it leaves out.
func (v *View) TranscriptTail(ctx context.Context, sessionID string, maxText int) (_ []Message, earlier int, _ error) {
	messages, err := read(ctx, v, func(tx *db.Tx) (messages []Message, _ error) {
		session, err := v.findSession(tx, sessionID)
		if err != nil {
			return nil, err
		}
		for row := range tx.Rows(selectTranscript, session.key, int64(math.MaxInt64)) {
			m := scanMessage(tx, row)
			messages = append(messages, m)
			if maxText -= len(m.Text); maxText < 0 {
				earlier = tx.Int("SELECT count(*) FROM messages WHERE session = ? AND active = 1 AND key < ? AND kind <> 'step'",
					session.key, messageIDs.key(m.ID))
				break
			}
		}
		slices.Reverse(messages)
		return messages, nil
	})
	return messages, earlier, err
}

func (v *View) walk(ctx context.Context, query, sessionID, before string) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for before := before; ; {
			p, err := read(ctx, v, func(tx *db.Tx) (page, error) { return v.pageBefore(tx, query, sessionID, before) })
			if err != nil {
				yield(Message{}, err)
				return
			}
			for _, m := range p.messages {
				if !yield(m, nil) {
					return
				}
				before = m.ID
			}
			if !p.full {
				return
			}
		}
	}
}

// A page is part of a branch, newest first. Only a full one may have another
// behind it.
type page struct {
	messages []Message
	full     bool
}

func (v *View) pageBefore(tx *db.Tx, query, sessionID, before string) (p page, _ error) {
	session, err := v.findSession(tx, sessionID)
	if err != nil {
		return p, err
	}
	end := int64(math.MaxInt64)
	if before != "" {
		// While a message is active, the older active ones are its ancestors.
		end = messageIDs.key(before)
		if tx.Int("SELECT active FROM messages WHERE key = ? AND session = ?", end, session.key) == 0 {
			return p, notFound("message")
		}
	}
	size := 0
	for row := range tx.Rows(query, session.key, end) {
		m := scanMessage(tx, row)
		p.messages, size = append(p.messages, m), size+m.size()
		if p.full = len(p.messages) == maxPageRows || size >= maxPageBytes; p.full {
			break
		}
	}
	return p, nil
}

// LoadOutputs fills in the Output of each of m's calls. It returns
// [ErrNotFound] if the session has been deleted since m was read.
func (v *View) LoadOutputs(ctx context.Context, m *Message) error {
	if len(m.Calls) == 0 {
		return nil
	}
	outputs, err := read(ctx, v, func(tx *db.Tx) (outputs []Output, _ error) {
		if !v.seesMessage(tx, messageIDs.key(m.ID)) {
			return nil, notFound("message")
		}
		for row := range tx.Rows(`SELECT key, text, output_images FROM calls JOIN outputs ON call = key
			WHERE message = ? ORDER BY key`, messageIDs.key(m.ID)) {
			key, output := row.Key(), Output{Text: row.Text()}
			if row.Int() > 0 {
				output.Images = loadImages(tx, key)
			}
			outputs = append(outputs, output)
		}
		if len(outputs) != len(m.Calls) {
			return nil, notFound("message")
		}
		return outputs, nil
	})
	for i, output := range outputs {
		m.Calls[i].Output = output
	}
	return err
}

func (v *View) seesMessage(tx *db.Tx, key int64) bool {
	for row := range tx.Rows("SELECT project FROM messages m JOIN sessions s ON s.key = m.session WHERE m.key = ?", key) {
		return v.Sees(row.Text())
	}
	return false
}

// messageColumns are in the order of [insertMessage] and [scanMessage].
const messageColumns = `depth, kind, created_at, speaker_kind, speaker_id, speaker_tier, failure, withheld, model,
	input_tokens, cached_tokens, output_tokens, window_configured, window_tokens, window_from, window_whole_from,
	text, replay, briefing, call_count`

// insertMessage stores m under the session's head, and returns its key.
func insertMessage(tx *db.Tx, session sessionRow, m *Message) int64 {
	key := tx.Insert(`INSERT INTO messages (session, parent, active, `+messageColumns+`)
		VALUES (?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, x'', ?)`,
		session.key, session.head,
		m.Depth, string(m.Kind), m.CreatedAt, m.Speaker.Kind, m.Speaker.ID, m.Speaker.Tier, m.Failure, m.Withheld, m.Model,
		m.Usage.Input, m.Usage.Cached, m.Usage.Output,
		m.Window.Configured, m.Window.Tokens, m.Window.From, m.Window.WholeFrom,
		m.Text, []byte(m.Replay), len(m.Calls))
	insertCalls(tx, key, m.Calls)
	return key
}

// scanMessage reads a key and then messageColumns.
func scanMessage(tx *db.Tx, row *db.Row) Message {
	key := row.Key()
	m := Message{
		ID: messageIDs.id(key), Depth: row.Int(), Kind: Kind(row.Text()), CreatedAt: row.Time(),
		Speaker: Speaker{Kind: row.Text(), ID: row.Text(), Tier: row.Text()},
		Failure: row.Text(), Withheld: row.Bool(), Model: row.Text(),
		Usage:  Usage{Input: row.Int(), Cached: row.Int(), Output: row.Int()},
		Window: Window{Configured: row.Int(), Tokens: row.Int(), From: row.Int(), WholeFrom: row.Int()},
		Text:   row.Text(), Replay: row.Bytes(), Briefing: decodeBriefing(row.Bytes()),
	}
	if row.Int() > 0 {
		m.Calls = loadCalls(tx, key)
	}
	return m
}

// size is roughly what m takes in memory, without its outputs.
func (m *Message) size() int {
	size := len(m.Text) + len(m.Replay)
	for i := range m.Calls {
		size += len(m.Calls[i].Arguments) + len(m.Calls[i].Summary.Head)
	}
	return size
}

// summarise returns a copy of calls in which each has its Summary.
// A Head is a copy, so that it does not keep its whole output in memory.
func summarise(calls []Call) []Call {
	calls = slices.Clone(calls)
	for i := range calls {
		text := calls[i].Output.Text
		head := strings.ToValidUTF8(text[:min(len(text), headBytes)], "") // This drops a character that was cut in two.
		calls[i].Summary = Summary{Head: strings.Clone(head), Bytes: len(text), Images: len(calls[i].Output.Images)}
	}
	return calls
}

func insertCalls(tx *db.Tx, message int64, calls []Call) {
	for _, c := range calls {
		key := tx.Insert(`INSERT INTO calls (message, id, name, failed, output_head, output_bytes, output_images, arguments)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			message, c.ID, c.Name, c.Failed, c.Summary.Head, c.Summary.Bytes, c.Summary.Images, []byte(c.Arguments))
		tx.Exec("INSERT INTO outputs (call, text) VALUES (?, ?)", key, c.Output.Text)
		for _, image := range c.Output.Images {
			tx.Exec("INSERT INTO images (call, media_type, data) VALUES (?, ?, ?)", key, image.MediaType, image.Data)
		}
	}
}

func loadCalls(tx *db.Tx, message int64) (calls []Call) {
	for row := range tx.Rows(`SELECT id, name, failed, output_head, output_bytes, output_images, arguments
		FROM calls WHERE message = ? ORDER BY key`, message) {
		calls = append(calls, Call{
			ID: row.Text(), Name: row.Text(), Failed: row.Bool(),
			Summary:   Summary{Head: row.Text(), Bytes: row.Int(), Images: row.Int()},
			Arguments: row.Bytes(),
		})
	}
	return calls
}

func loadImages(tx *db.Tx, call int64) (images []Image) {
	for row := range tx.Rows("SELECT media_type, data FROM images WHERE call = ? ORDER BY key", call) {
		images = append(images, Image{MediaType: row.Text(), Data: row.Bytes()})
	}
	return images
}
