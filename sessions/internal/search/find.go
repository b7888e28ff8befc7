package search

import (
	"cmp"
	"math"
	"slices"

	"openprogram.internal/sessions/internal/db"
)

// Ranking every match, as FTS5 does, costs as much as the commonest term has
// documents. These bounds keep the cost level as the index grows.
const (
	// A query's terms share postingBudget, but none reads fewer than
	// minPostings or more than maxPostings of its documents.
	postingBudget = 8000
	minPostings   = 100
	maxPostings   = 1000
	// shortlist is how many documents are read in order to score them.
	shortlist = 200
	// maxConjunction is how many terms are looked for together.
	maxConjunction = 8
)

// postings are the newest documents that hold one term, newest first.
type postings struct {
	term int // This is the term's position in the query.
	keys []int64
	// related is set if these documents hold only a word related to the term.
	related bool
	// partial is set if older documents were left unread.
	partial bool
	// frequency is how many documents hold the term, or for a related list, the
	// term or a relative.
	frequency float64
}

func newPostings(term int, keys []int64, limit int) postings {
	p := postings{term: term, keys: keys, partial: len(keys) == limit, frequency: float64(len(keys))}
	if p.partial {
		p.frequency = extrapolate(len(keys), keys[0], keys[len(keys)-1])
	}
	return p
}

// without turns the list of a term and its relatives into that of the relatives.
func (p postings) without(exact []int64) postings {
	p.related = true
	p.keys = slices.DeleteFunc(p.keys, func(key int64) bool {
		_, found := slices.BinarySearchFunc(exact, key, func(a, b int64) int { return cmp.Compare(b, a) })
		return found
	})
	return p
}

// extrapolate returns how many documents there are of a kind, given that the
// newest n of them span these keys, and that the kind is as common among the rest.
func extrapolate(n int, newest, oldest int64) float64 {
	return float64(n) * float64(newest) / float64(newest-oldest+1)
}

type candidate struct {
	key   int64
	score float64
}

// Find returns the keys of the documents that best match q, best first. A
// limit of 0 or less means all that match.
func (ix Index) Find(tx *db.Tx, q Query, rarity Rarity, limit int) []int64 {
	if limit <= 0 {
		limit = math.MaxInt
	}
	if len(q.terms) == 0 {
		return nil
	}
	lists := ix.lookUp(tx, q, limit)
	if len(lists) == 0 {
		return nil
	}
	weights := ix.weigh(tx, q, lists, rarity)
	candidates := best(ix.estimate(tx, q, lists, weights), max(limit, shortlist))
	if len(candidates) > 1 {
		ix.rescore(tx, q, weights, candidates)
	}
	var keys []int64
	for _, c := range best(candidates, limit) {
		keys = append(keys, c.key)
	}
	return keys
}

// lookUp returns the postings of each term that some document holds, and
// those of its relatives if they add any, rarest first.
func (ix Index) lookUp(tx *db.Tx, q Query, limit int) (lists []postings) {
	perTerm := max(min(postingBudget/len(q.terms), maxPostings), minPostings, limit)
	for i, t := range q.terms {
		if !t.causesMatch() {
			continue
		}
		keys := ix.compoundShortcut(tx, q, t, lists)
		if keys == nil {
			keys = ix.newest(tx, perTerm, t.text)
		}
		if len(keys) > 0 {
			lists = append(lists, newPostings(i, keys, perTerm))
		}
		// A term that fills its list alone has no room for relatives.
		if t.prefixes != nil && len(keys) < perTerm {
			if more := ix.newestWithPrefix(tx, perTerm, t.prefixes); len(more) > len(keys) {
				lists = append(lists, newPostings(i, more, perTerm).without(keys))
			}
		}
	}
	slices.SortStableFunc(lists, func(a, b postings) int { return cmp.Compare(a.frequency, b.frequency) })
	return lists
}

// compoundShortcut returns a compound's documents if they can be had cheaply,
// or else nil. The last part of "ticket7919" often occurs only where the whole
// word does. Those are then the compound's documents too, and the many that
// hold "ticket" need not be read.
func (ix Index) compoundShortcut(tx *db.Tx, q Query, t term, lists []postings) []int64 {
	if t.parts == nil {
		return nil
	}
	i := slices.IndexFunc(lists, func(list postings) bool { return list.term == t.whole && !list.partial && !list.related })
	last := q.terms[t.parts[len(t.parts)-1]].text
	if i < 0 || !slices.Equal(lists[i].keys, ix.newest(tx, len(lists[i].keys)+1, last)) {
		return nil
	}
	return lists[i].keys
}

// estimate gives each document a rough score from the postings alone, so that
// the best can be shortlisted without being read.
func (ix Index) estimate(tx *db.Tx, q Query, lists []postings, weights []weightedTerm) []candidate {
	scores := make(map[int64]float64, len(lists[len(lists)-1].keys))
	var exact []postings
	for _, list := range lists {
		if !list.related {
			exact = append(exact, list)
		}
		weight := weights[list.term].of(!list.related)
		for _, key := range list.keys {
			scores[key] += weight
		}
	}
	// An old document may be past the end of some lists, and still be the one
	// that has the two rarest terms, or all of them.
	for _, n := range slices.Compact([]int{2, min(len(exact), maxConjunction)}) {
		if n < 2 || n > len(exact) || !exact[n-1].partial {
			continue
		}
		var terms []string
		var sum float64
		for _, list := range exact[:n] {
			terms = append(terms, q.terms[list.term].text)
			sum += weights[list.term].exact
		}
		for _, key := range ix.newest(tx, shortlist, terms...) {
			scores[key] = max(scores[key], sum)
		}
	}
	// Length is not known yet, so long documents with many common terms could
	// fill the shortlist. Up to half of it is kept for those with a rare one.
	for _, list := range lists {
		if list.frequency > float64(shortlist/2/len(lists)) {
			break
		}
		for _, key := range list.keys {
			scores[key] = math.Inf(1)
		}
	}
	candidates := make([]candidate, 0, len(scores))
	for key, score := range scores {
		candidates = append(candidates, candidate{key, score})
	}
	return candidates
}

// best sorts by score, the newer of equals first, and keeps at most n.
func best(candidates []candidate, n int) []candidate {
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.key, a.key))
	})
	return candidates[:min(n, len(candidates))]
}
