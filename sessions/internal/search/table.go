package search

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/sessions/internal/db"
)

const (
	// verbatimTerms is how many of a document's terms are kept in order and
	// with their repeats. After those, only a term that is new to it is added.
	verbatimTerms = 2000
	// maxNewTerms bounds those added terms, since FTS5 sorts them while every
	// other writer waits. A note is too short to reach it.
	maxNewTerms = 50_000
)

// partMark goes before a term that is part of an identifier. FTS5 treats it as
// a space, so only our scoring tells a part from a whole word.
const partMark = "."

// A Document is a text's terms, with spaces between them. The index stores
// it, so removal is exact even if a later release splits text differently.
type Document string

// Analyse makes one document of the texts, in linear time.
func Analyse(texts ...string) Document {
	var (
		doc   strings.Builder
		count int
		// These are separate, so that a word seen as a part is still added as a word.
		seenWords, seenParts = map[string]struct{}{}, map[string]struct{}{}
	)
	for _, text := range texts {
		for t := range tokens(text) {
			seen, mark := seenWords, ""
			if t.kind == part {
				seen, mark = seenParts, partMark
			}
			count++
			if count > verbatimTerms {
				if _, repeat := seen[t.word]; repeat {
					continue
				}
				if len(seenWords)+len(seenParts) == maxNewTerms {
					return Document(doc.String())
				}
				seen[t.word] = struct{}{}
			}
			doc.WriteString(mark)
			doc.WriteString(t.term())
			doc.WriteByte(' ')
		}
	}
	return Document(doc.String())
}

// A Table names an FTS5 table with the one column "terms". A document with a
// greater key is taken to be newer.
type Table string

// A Partition is a part of a table that has its own range of rowids and its own
// terms, so searching it costs the same however full the others are.
type Partition int64

// The low bits of a rowid are the document's key, and the rest its partition.
const (
	keyBits = 40
	maxKey  = 1<<keyBits - 1
)

func (p Partition) rowid(key int64) int64 { return int64(p)<<keyBits | key }

// tag goes before each of the partition's terms. No term starts with "#" itself.
func (p Partition) tag() string {
	if p == 0 {
		return ""
	}
	return "#" + strconv.FormatInt(int64(p), 36) + "#"
}

func (p Partition) tagged(doc Document) string {
	tag := p.tag()
	if tag == "" {
		return string(doc)
	}
	var out strings.Builder
	for term := range strings.FieldsSeq(string(doc)) {
		if bare, isPart := strings.CutPrefix(term, partMark); isPart {
			out.WriteString(partMark)
			term = bare
		}
		out.WriteString(tag + term + " ")
	}
	return out.String()
}

// Add makes a document findable.
func (t Table) Add(tx *db.Tx, p Partition, key int64, doc Document) {
	tx.Exec("INSERT INTO "+string(t)+" (rowid, terms) VALUES (?, ?)", p.rowid(key), p.tagged(doc))
}

// Remove erases documents. It ignores keys that are not there.
func (t Table) Remove(tx *db.Tx, p Partition, keys ...int64) {
	for _, key := range keys {
		tx.Exec("DELETE FROM "+string(t)+" WHERE rowid = ?", p.rowid(key))
	}
}

// Contents is a query for the partition and the key of every document.
func (t Table) Contents() string {
	return fmt.Sprintf("SELECT rowid >> %d, rowid & %d FROM %s", keyBits, maxKey, t)
}

// An Index is the part of a table that one searcher may see.
type Index struct {
	Table      Table
	Partitions []Partition
	// Hidden has the keys of documents that are treated as absent.
	Hidden map[int64]bool
}

// documents names the ordinary table in which FTS5 keeps each document, as id
// and c0. It is much quicker to read than the index's own table.
func (t Table) documents() string { return string(t) + "_content" }

func (ix Index) document(tx *db.Tx, key int64) Document {
	query := "SELECT c0 FROM " + ix.Table.documents() + " WHERE id = ?"
	for _, p := range ix.Partitions {
		for row := range tx.Rows(query, p.rowid(key)) {
			return Document(strings.ReplaceAll(row.Text(), p.tag(), ""))
		}
	}
	return ""
}

// newest lists up to limit documents that hold all the terms, newest first.
func (ix Index) newest(tx *db.Tx, limit int, terms ...string) []int64 {
	words := strings.Split(strings.Join(terms, " "), " ")
	// No term has a quote in it, so nothing is read as syntax.
	return ix.matching(tx, limit, func(tag string) string { return `"` + tag + strings.Join(words, `" "`+tag) + `"` })
}

// newestWithPrefix does the same for a term that has any of the prefixes.
func (ix Index) newestWithPrefix(tx *db.Tx, limit int, prefixes []string) []int64 {
	return ix.matching(tx, limit, func(tag string) string { return `"` + tag + strings.Join(prefixes, `"* OR "`+tag) + `"*` })
}

// matching runs, in each partition, the query that match writes for its tag.
func (ix Index) matching(tx *db.Tx, limit int, match func(tag string) string) (keys []int64) {
	query := "SELECT rowid FROM " + string(ix.Table) + "(?) ORDER BY rowid DESC"
	for _, p := range ix.Partitions {
		earlier := len(keys)
		for row := range tx.Rows(query, match(p.tag())) {
			// The rowid decides what is seen. The tag only makes the search quick.
			if key := row.Key() - p.rowid(0); 0 <= key && key <= maxKey && !ix.Hidden[key] {
				keys = append(keys, key)
			}
			if len(keys)-earlier == limit {
				break
			}
		}
		if earlier > 0 {
			slices.SortFunc(keys, func(a, b int64) int { return cmp.Compare(b, a) })
			keys = keys[:min(len(keys), limit)]
		}
	}
	return keys
}

// sizeSample is how many of a partition's documents are counted.
const sizeSample = 500

// size estimates how many documents there are.
func (ix Index) size(tx *db.Tx) (size float64) {
	query := "SELECT count(*), max(id), min(id) FROM (SELECT id FROM " + ix.Table.documents() +
		" WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT " + strconv.Itoa(sizeSample) + ")"
	for _, p := range ix.Partitions {
		for row := range tx.Rows(query, p.rowid(0), p.rowid(maxKey)) {
			if n := row.Int(); n < sizeSample {
				size += float64(n)
			} else {
				size += extrapolate(n, row.Key()&maxKey, row.Key()&maxKey)
			}
		}
	}
	return size
}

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
