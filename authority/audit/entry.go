// Package audit records who was allowed and refused what: one line of JSON an
// event, in one file for each UTC day. Any number of processes may share a log.
//
// [New] returns a [Log] to write each [Entry] to, and [Read] yields them again.
package audit

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// An Event is the kind of thing that happened.
type Event string

// The events.
const (
	AuthFailed       Event = "mcp.auth.failed"
	ToolAllowed      Event = "mcp.tool.allowed"
	ToolDenied       Event = "mcp.tool.denied"
	ToolFailed       Event = "mcp.tool.failed"
	QuestionDeclined Event = "mcp.question.declined"
	TurnFinished     Event = "mcp.turn.finished"
	TurnStopped      Event = "mcp.turn.stopped"
	RequestCancelled Event = "mcp.request.cancelled"
	FindingDismissed Event = "mcp.finding.dismissed"
	FindingRestored  Event = "mcp.finding.restored"
	MemoryChanged    Event = "mcp.memory.changed"
)

// Events lists every event.
func Events() []Event {
	return []Event{AuthFailed, ToolAllowed, ToolDenied, ToolFailed, QuestionDeclined, TurnFinished, TurnStopped, RequestCancelled, FindingDismissed, FindingRestored, MemoryChanged}
}

// An Entry is one line of the log. By design it has no field for a prompt, an
// argument or a result.
type Entry struct {
	Time      time.Time `json:"-"`
	Event     Event     `json:"event"`
	ClientID  string    `json:"client_id"`
	RequestID string    `json:"request_id,omitempty"`
	SessionID string    `json:"session_id,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	NoteID    string    `json:"note_id,omitempty"`

	InputTokens, CachedTokens, OutputTokens int `json:"-"`
}

// maxRequestID bounds the one field whose text a caller chooses.
const maxRequestID = 64

// record is an Entry as it is stored.
type record struct {
	Time json.Number `json:"time"`
	fields
	InputTokens  *int `json:"input_tokens,omitempty"`
	CachedTokens *int `json:"cached_tokens,omitempty"`
	OutputTokens *int `json:"output_tokens,omitempty"`
}

// fields is an Entry without its methods, which encoding would call again.
type fields Entry

// MarshalJSON returns the entry as the log holds it.
func (e Entry) MarshalJSON() ([]byte, error) {
	// Token counts are left out when zero, except at the end of a turn.
	count := func(n int) *int {
		if n == 0 && e.Event != TurnFinished && e.Event != TurnStopped {
			return nil
		}
		return new(n)
	}
	// ToValidUTF8 drops a character that was cut in two.
	e.RequestID = strings.ToValidUTF8(e.RequestID[:min(len(e.RequestID), maxRequestID)], "")
	seconds := json.Number(strconv.FormatFloat(float64(e.Time.UnixMicro())/1e6, 'f', 6, 64))
	return json.Marshal(record{seconds, fields(e), count(e.InputTokens), count(e.CachedTokens), count(e.OutputTokens)})
}

// UnmarshalJSON reads a line of the log. It accepts events and fields that it
// does not know, since a later release may share the log.
func (e *Entry) UnmarshalJSON(line []byte) error {
	var r record
	r.InputTokens, r.CachedTokens, r.OutputTokens = &r.fields.InputTokens, &r.fields.CachedTokens, &r.fields.OutputTokens
	if err := json.Unmarshal(line, &r); err != nil {
		return err
	}
	seconds, err := r.Time.Float64()
	if err != nil || r.Event == "" {
		return errors.New("an entry needs a time and an event")
	}
	*e = Entry(r.fields)
	e.Time = time.UnixMicro(int64(math.Round(seconds * 1e6)))
	return nil
}
