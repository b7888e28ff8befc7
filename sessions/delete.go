package sessions

import (
	"context"
	"slices"

	"openprogram.internal/sessions/internal/db"
	"openprogram.internal/sessions/internal/search"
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
	messages, err := read(ctx, s.All(), func(tx *db.Tx) (_ []sizedMessage, err error) {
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

// Rewind makes a message the head of its session, so that the next prompt
// branches from it. Nothing is deleted, and the message may be on a branch
// that an earlier rewind left. It returns [ErrBusy] during a turn. If it is
// interrupted, the head may be left part of the way there.
func (s *Store) Rewind(ctx context.Context, sessionID, messageID string) error {
	lock, err := s.lockSession(ctx, sessionID)
	if err != nil {
		return err
	}
	defer lock.Release()
	var session sessionRow
	way, err := read(ctx, s.All(), func(tx *db.Tx) (_ []sizedMessage, err error) {
		if session, err = s.findSession(tx, sessionID); err != nil {
			return nil, err
		}
		return wayTo(tx, session, messageIDs.key(messageID))
	})
	if err != nil {
		return err
	}
	err = s.inSlices(ctx, session, way, func(tx *db.Tx, m sizedMessage) {
		if m.active {
			tx.Exec("UPDATE messages SET active = 0 WHERE key = ?", m.key)
		} else {
			activate(tx, partitionOf(tx, session.Project), m.key)
		}
	})
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *db.Tx) error {
		tx.Exec("UPDATE sessions SET updated_at = ? WHERE key = ?", now(), session.key)
		putFirst(tx, session.key)
		return nil
	})
}

// wayTo lists the active messages that the head must go back over, and then the
// inactive ones that lead on to target.
func wayTo(tx *db.Tx, session sessionRow, target int64) ([]sizedMessage, error) {
	if tx.Int("SELECT 1 FROM messages WHERE key = ? AND session = ?", target, session.key) == 0 {
		return nil, notFound("message")
	}
	fork, path := pathFromBranch(tx, target)
	way := sizedMessages(tx, "WHERE session = ? AND active = 1 AND key > ? ORDER BY key DESC", session.key, fork)
	for _, key := range path {
		way = append(way, sizedMessages(tx, "WHERE key = ?", key)...)
	}
	return way, nil
}

// pathFromBranch returns the last active message on the way to target, and
// the inactive ones that lead from there to it.
func pathFromBranch(tx *db.Tx, target int64) (fork int64, path []int64) {
	fork = target
	for {
		parent := tx.Int("SELECT parent FROM messages WHERE key = ? AND NOT active AND parent < key", fork)
		if parent == 0 { // The fork is active, as a session's first message always is.
			slices.Reverse(path)
			return fork, path
		}
		path, fork = append(path, fork), int64(parent)
	}
}

func activate(tx *db.Tx, partition search.Partition, key int64) {
	tx.Exec("UPDATE messages SET active = 1 WHERE key = ?", key)
	for row := range tx.Rows("SELECT text FROM messages WHERE key = ? AND kind <> 'step'", key) {
		messageIndex.Add(tx, partition, key, search.Analyse(row.Text()))
	}
}

// A rewind or a deletion goes through its messages in short transactions, so
// that other writers get their turns. Each leaves a whole session behind.
const (
	// sliceWork is what one transaction does, in bytes of text to index or to drop.
	sliceWork = 512 << 10
	// Up to maxErasedInPlace bytes of text are erased from the index at once,
	// which spares a short session the purge. Each byte counts inPlaceWork times.
	maxErasedInPlace = 32 << 10
	inPlaceWork      = 32
	// rowWork is added for each message, and one for every storedBytesPerWork of it.
	rowWork            = 256
	storedBytesPerWork = 8
	// FTS5 ends a step of a merge once it has written enough, and the terms that it
	// erases do not count. A step over mostly dropped terms would thus hold the lock
	// for seconds. So a purge comes each time half of the text has been dropped,
	// until no more than maxLastPurge bytes are left.
	maxLastPurge = 2 << 20
)

// A sizedMessage is as much of a message as is needed to divide the work.
type sizedMessage struct {
	key    int64
	active bool
	// searchable is the size of the text of a prompt or an answer, and stored that of everything.
	searchable, stored int
}

const selectSized = `SELECT key, active, iif(kind = 'step', 0, octet_length(text)),
	octet_length(text) + length(replay) + (
		SELECT coalesce(sum(output_bytes + length(arguments) + (SELECT coalesce(sum(length(data)), 0) FROM images WHERE call = calls.key)), 0)
		FROM calls WHERE message = messages.key)
	FROM messages `

func sizedMessages(tx *db.Tx, where string, args ...any) (messages []sizedMessage) {
	for row := range tx.Rows(selectSized+where, args...) {
		messages = append(messages, sizedMessage{key: row.Key(), active: row.Bool(), searchable: row.Int(), stored: row.Int()})
	}
	return messages
}

// inSlices takes the active ones among messages out of the search index, and
// then calls change for each message, in order. The session must be locked.
func (s *Store) inSlices(ctx context.Context, session sessionRow, messages []sizedMessage, change func(*db.Tx, sizedMessage)) error {
	leaving := indexedText(messages)
	inPlace := leaving <= maxErasedInPlace
	for len(messages) > 0 {
		slice := nextSlice(messages, inPlace)
		messages = messages[len(slice):]
		err := s.db.Write(ctx, func(tx *db.Tx) error {
			defer messageIndex.DeferMerging(tx)()
			indexBacklog(tx)
			unindex(tx, session, slice, inPlace)
			for _, m := range slice {
				change(tx, m)
			}
			tx.Exec(`UPDATE sessions SET head = (SELECT coalesce(max(key), 0) FROM messages WHERE session = sessions.key AND active = 1)
				WHERE key = ?`, session.key)
			return nil
		})
		if err != nil {
			return err
		}
		if left := indexedText(messages); leaving > maxLastPurge && left <= leaving/2 {
			leaving, err = left, s.purgeIndex(ctx, session)
		} else {
			err = s.inSteps(ctx, messageIndex.CatchUp)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func indexedText(messages []sizedMessage) (bytes int) {
	for _, m := range messages {
		if m.active {
			bytes += m.searchable
		}
	}
	return bytes
}

// purgeIndex erases the terms that were dropped from a session, if there are any.
func (s *Store) purgeIndex(ctx context.Context, session sessionRow) error {
	var needed bool
	err := s.db.Write(ctx, func(tx *db.Tx) error {
		if needed = tx.Int("SELECT needs_purge FROM sessions WHERE key = ?", session.key) != 0; needed {
			messageIndex.StartPurge(tx)
		}
		return nil
	})
	if err != nil || !needed {
		return err
	}
	return s.inSteps(ctx, messageIndex.ContinuePurge)
}

// inSteps calls step in one transaction after another, until it is done. It does
// not wait for the disk, so a step may only rearrange what is stored.
func (s *Store) inSteps(ctx context.Context, step func(*db.Tx) (done bool)) (err error) {
	for done := false; !done && err == nil; {
		err = s.db.WriteUnsynced(ctx, func(tx *db.Tx) error {
			done = step(tx)
			return nil
		})
	}
	return err
}

func nextSlice(messages []sizedMessage, inPlace bool) []sizedMessage {
	work := 0
	for i, m := range messages {
		text := m.searchable
		if inPlace && m.active {
			text *= inPlaceWork
		}
		if work += rowWork + text + m.stored/storedBytesPerWork; work > sliceWork && i > 0 {
			return messages[:i]
		}
	}
	return messages
}

func unindex(tx *db.Tx, session sessionRow, messages []sizedMessage, inPlace bool) {
	var keys []int64
	for _, m := range messages {
		if m.active {
			keys = append(keys, m.key)
		}
	}
	slices.Sort(keys)
	if inPlace {
		messageIndex.Remove(tx, partitionOf(tx, session.Project), keys...)
		return
	}
	messageIndex.Drop(tx, partitionOf(tx, session.Project), keys...)
	tx.Exec("UPDATE sessions SET needs_purge = 1 WHERE key = ?", session.key)
}
