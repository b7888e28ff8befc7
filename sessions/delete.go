package sessions

import (
	"context"

	"openprogram.internal/sessions/internal/db"
)

// DeleteSession erases a session with all its branches. It returns [ErrBusy]
// during a turn. If it is interrupted, the session may have lost its newest
// messages, and another call finishes the work. See also [View.Lingering].
func (s *Store) DeleteSession(ctx context.Context, id string) error {
	lock, err := s.lockSession(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Release()
	var session sessionRow
	messages, err := read(ctx, &s.View, func(tx *db.Tx) (_ []sizedMessage, err error) {
		session, err = s.findSession(tx, id)
		// In this order, no message goes before its children.
		return sizedMessages(tx, "WHERE session = ? ORDER BY active, key DESC", session.key), err
	})
	if err != nil {
		return err
	}
	err = s.inSlices(ctx, session, messages, func(tx *db.Tx, m sizedMessage) {
		tx.Exec("DELETE FROM messages WHERE key = ?", m.key)
	})
	if err != nil {
		return err
	}
	if err := s.purgeIndex(ctx, session); err != nil {
		return err
	}
	return s.db.Erase(ctx, func(tx *db.Tx) error {
		tx.Exec("DELETE FROM sessions WHERE key = ?", session.key)
		return nil
	})
}

// Lingering reports whether text that this process has deleted may still be in
// the database's log, because a reader kept that from being emptied. A later
// deletion, or [Store.Compact], tries again.
func (v *View) Lingering() bool { return v.db.Lingering() }

// Space returns the size of the database in bytes, and how much of that
// [Store.Compact] would give back.
func (s *Store) Space(ctx context.Context) (size, unused int64, err error) { return s.db.Space(ctx) }

// Compact gives the database's unused space back, and empties its log. It takes
// as long as a backup, and other writers wait meanwhile.
func (s *Store) Compact(ctx context.Context) error { return s.db.Compact(ctx) }
