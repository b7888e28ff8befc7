package sessions

import (
	"context"

	"openprogram.internal/sessions/internal/db"
)

// A State says where a session's newest turn stands. It is empty for a session
// that has had none.
type State string

// A turn is Stopped if it was cancelled, or its process died.
const (
	Running  State = "running"
	Finished State = "finished"
	Stopped  State = "stopped"
)

// State returns the state of a session's newest turn, whichever process runs
// it. It may return [ErrNotFound].
func (v *View) State(ctx context.Context, sessionID string) (State, error) {
	state, _, err := v.stateAndHead(ctx, sessionID)
	return state, err
}

// LastTurn is like [View.State], and also returns a finished turn's answer.
func (v *View) LastTurn(ctx context.Context, sessionID string) (State, Message, error) {
	state, head, err := v.stateAndHead(ctx, sessionID)
	if err != nil || state != Finished {
		return state, Message{}, err
	}
	answer, err := read(ctx, v, func(tx *db.Tx) (Message, error) {
		for row := range tx.Rows("SELECT key, "+messageColumns+" FROM messages WHERE key = ?", head) {
			return scanMessage(tx, row), nil
		}
		return Message{}, notFound("session")
	})
	return state, answer, err
}

// stateAndHead stores no state, which a killed process could not correct. An
// unanswered turn is running for as long as someone holds its session's lock.
func (v *View) stateAndHead(ctx context.Context, sessionID string) (State, int64, error) {
	var unlockedAt int64
	for {
		var answered bool
		head, err := read(ctx, v, func(tx *db.Tx) (int64, error) {
			session, err := v.findSession(tx, sessionID)
			answered = tx.Int("SELECT kind = 'answer' FROM messages WHERE key = ?", session.head) != 0
			return session.head, err
		})
		switch {
		case err != nil || head == 0:
			return "", 0, err
		case answered:
			return Finished, head, nil
		case head == unlockedAt:
			return Stopped, head, nil
		}
		if held, err := v.db.Claimed(sessionID); held || err != nil {
			return Running, head, err
		}
		// The turn may have answered and let go since its head was read.
		unlockedAt = head
	}
}
