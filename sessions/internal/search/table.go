package search

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/sessions/internal/db"
)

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
