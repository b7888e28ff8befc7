package sessions

import (
	"context"
	"encoding/json"

	"openprogram.internal/sessions/internal/db"
)

// A Briefing records what the model was told along with a message, so that later
// requests can repeat it exactly. It is no part of the transcript.
type Briefing struct {
	// Project describes where the user was working.
	Project string `json:"project,omitempty"`
	// SystemNotes and Notes were recalled into the system prompt, and beside the
	// message. They are kept by id, so that forgetting a note erases its text.
	SystemNotes []string `json:"system_notes,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	// Notice followed the message, as if from the user.
	Notice string `json:"notice,omitempty"`
}

// Brief replaces the briefing of one of the session's messages. It does not wait
// for the disk: the turn's next commit does.
func (t *Turn) Brief(ctx context.Context, messageID string, b Briefing) error {
	encoded, _ := json.Marshal(b) // Strings always marshal.
	session := t.sessionKey()
	return t.view.db.WriteUnsynced(ctx, func(tx *db.Tx) error {
		tx.Exec("UPDATE messages SET briefing = ? WHERE key = ? AND session = ?", encoded, messageIDs.key(messageID), session)
		return nil
	})
}

// FirstBriefing returns the briefing of the session's first prompt.
func (t *Turn) FirstBriefing(ctx context.Context) (Briefing, error) {
	session := t.sessionKey()
	return read(ctx, t.view, func(tx *db.Tx) (Briefing, error) {
		for row := range tx.Rows("SELECT briefing FROM messages WHERE session = +? AND active = 1 ORDER BY key LIMIT 1", session) {
			return decodeBriefing(row.Bytes()), nil
		}
		return Briefing{}, notFound("session")
	})
}

func (t *Turn) sessionKey() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session.key
}

// decodeBriefing returns the zero value for a message that has none.
func decodeBriefing(stored []byte) Briefing {
	var b Briefing
	_ = json.Unmarshal(stored, &b) // To lose a briefing costs only a miss in the provider's cache.
	return b
}
