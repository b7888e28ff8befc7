package sessions

import (
	"context"

	"openprogram.internal/sessions/internal/db"
	"openprogram.internal/sessions/internal/search"
)

// A Hit is a message that matches a query.
type Hit struct {
	SessionID, Title, MessageID string
	// Snippet is one line of the message, from around the match.
	Snippet string
}

// SearchSessions finds prompts and answers on active branches, best first. The
// query is plain text. A limit of 0 or less means all.
func (v *View) SearchSessions(ctx context.Context, query string, limit int) ([]Hit, error) {
	if err := v.indexBacklogIfAny(ctx); err != nil {
		return nil, err
	}
	q := search.Parse(query)
	return read(ctx, v, func(tx *db.Tx) (hits []Hit, _ error) {
		for _, key := range v.index(tx, messageIndex).Find(tx, q, search.WithinQuery, limit) {
			for row := range tx.Rows(`SELECT s.id, s.title, m.text
				FROM messages m JOIN sessions s ON s.key = m.session WHERE m.key = ?`, key) {
				hits = append(hits, Hit{
					SessionID: row.Text(), Title: row.Text(), MessageID: messageIDs.id(key), Snippet: q.Snippet(row.Text()),
				})
			}
		}
		return hits, nil
	})
}

// SearchNotes finds notes by their text and tags, best first. The query is
// plain text of any length. Superseded notes are never found.
func (v *View) SearchNotes(ctx context.Context, query string, filter NoteFilter) ([]Note, error) {
	table := noteIndex
	if filter.TrustedOnly {
		table = trustedNoteIndex
	}
	q := search.Parse(query)
	return read(ctx, v, func(tx *db.Tx) (notes []Note, _ error) {
		index := v.index(tx, table)
		index.Hidden = v.supersededHere(tx)
		for _, key := range index.Find(tx, q, search.WithinIndex, filter.Limit) {
			for row := range tx.Rows(selectNote, v.project, key) {
				notes = append(notes, v.scanNote(tx, row).Note)
			}
		}
		return notes, nil
	})
}

// Indexing a message would be a third of the work of its commit, so messages
// are indexed in batches. The backlog is whatever is newer than the mark in the
// table "indexed", and anything that uses the index clears the backlog first.
const (
	indexBatch = 32
	// A longer text is analysed before its own commit, while no lock is held.
	maxBacklogText = 16 << 10

	searchable = `messages m CROSS JOIN sessions s ON s.key = m.session CROSS JOIN projects p ON p.dir = s.project
		WHERE m.active = 1 AND m.kind <> 'step'`
	newestIndexed = "(SELECT message FROM indexed)"
	backlog       = searchable + " AND m.key > " + newestIndexed
)

// indexBacklog adds the backlog to the index.
func indexBacklog(tx *db.Tx) {
	for row := range tx.Rows("SELECT p.key, m.key, m.text FROM " + backlog + " ORDER BY m.key") {
		messageIndex.Add(tx, search.Partition(row.Key()), row.Key(), search.Analyse(row.Text()))
	}
	markIndexed(tx)
}

// markIndexed records that there is no backlog.
func markIndexed(tx *db.Tx) {
	tx.Exec("UPDATE indexed SET message = (SELECT coalesce(max(key), 0) FROM messages)")
}

// indexBacklogIfAny takes the write lock only if there is a backlog.
func (v *View) indexBacklogIfAny(ctx context.Context) error {
	behind, err := read(ctx, v, func(tx *db.Tx) (bool, error) { return tx.Int("SELECT 1 FROM "+backlog) != 0, nil })
	if err != nil || !behind {
		return err
	}
	return v.db.Write(ctx, func(tx *db.Tx) error {
		indexBacklog(tx)
		return nil
	})
}
