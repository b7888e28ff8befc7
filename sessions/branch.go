package sessions

import (
	"context"
	"iter"
	"math"
	"slices"

	"openprogram.internal/sessions/internal/db"
)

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
