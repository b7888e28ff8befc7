package search

import (
	"strconv"

	"openprogram.internal/sessions/internal/db"
)

// [Table.Remove] finds and overwrites each term of a document, which is a
// hundred times slower than [Table.Drop]. Drop only writes markers that cancel
// the terms. Both stay in the file until a purge rewrites the table without them.

const (
	// mergePages is how many pages one step of a merge writes.
	mergePages = 48
	// With so many segments on a level, FTS5 begins to merge them, or merges them at once.
	usualAutomerge, usualCrisis = 4, 16
)

// Drop makes documents unfindable, without erasing their terms. It is fastest
// with the keys in ascending order.
func (t Table) Drop(tx *db.Tx, p Partition, keys ...int64) {
	t.command(tx, "secure-delete", 0)
	t.Remove(tx, p, keys...)
	t.command(tx, "secure-delete", 1)
}

// StartPurge begins to merge the whole table into one segment. Call
// [Table.ContinuePurge] until that is done.
//
// FTS5 discards markers only in a merge onto its highest level. A negative
// "merge" moves every segment to just below there, unless they are all on one
// level already. So the first one here only starts a merge, which the filler keeps
// from finishing. Dropping the filler then adds a segment outside that merge, and
// the second has to move them all.
func (t Table) StartPurge(tx *db.Tx) {
	const fillerKey, fillerTerms = 0, 4000
	var filler []byte
	for n := range int64(fillerTerms) {
		filler = append(strconv.AppendInt(filler, n, 10), ' ')
	}
	defer t.DeferMerging(tx)()
	t.Add(tx, 0, fillerKey, Document(filler))
	t.command(tx, "merge", -1)
	t.Drop(tx, 0, fillerKey)
	t.command(tx, "merge", -1)
}

// DeferMerging keeps FTS5 from merging segments as it writes, which it does in
// long steps, until resume is called in the same transaction.
func (t Table) DeferMerging(tx *db.Tx) (resume func()) {
	const never = 1000
	t.command(tx, "automerge", 0)
	t.command(tx, "crisismerge", never)
	return func() {
		t.command(tx, "automerge", usualAutomerge)
		t.command(tx, "crisismerge", usualCrisis)
	}
}

// ContinuePurge does a short step, and reports whether there was nothing left to do.
func (t Table) ContinuePurge(tx *db.Tx) (done bool) {
	return t.merge(tx, 2) // With more, a few new segments could stall the purge.
}

// CatchUp does a short step of the merging that cannot be deferred any longer,
// and reports whether there was none.
func (t Table) CatchUp(tx *db.Tx) (done bool) { return t.merge(tx, usualCrisis-1) }

// merge works on a level that has at least so many segments, or whose merge has begun.
func (t Table) merge(tx *db.Tx, segments int) (done bool) {
	t.command(tx, "usermerge", segments)
	before := tx.Int("SELECT total_changes()")
	t.command(tx, "merge", mergePages)
	return tx.Int("SELECT total_changes()")-before < 2 // The command itself counts as one.
}

func (t Table) command(tx *db.Tx, name string, value int) {
	tx.Exec("INSERT INTO "+string(t)+" ("+string(t)+", rank) VALUES (?, ?)", name, value)
}
