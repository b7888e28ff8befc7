package search

import (
	"math"
	"strings"

	"openprogram.internal/sessions/internal/db"
)

// A Rarity says what the number of a term's documents is compared with.
type Rarity int

const (
	// WithinQuery compares with the query's commonest term. It suits messages,
	// among which a pasted file holds many of any query's words.
	WithinQuery Rarity = iota
	// WithinIndex compares with all the documents. It suits notes.
	WithinIndex
)

// relatedFactor discounts a word that is found only in another form.
const relatedFactor = 0.9

// A weightedTerm is what a term adds to a document that holds it, and to one
// that holds only a related word.
type weightedTerm struct {
	exact, related float64
	// sought is set if the term can cause a match, and some document has it or
	// a related word.
	sought bool
}

func (w weightedTerm) of(exact bool) float64 {
	if exact {
		return w.exact
	}
	return w.related
}

// weigh multiplies each term's query weight by its rarity. The lists are rarest
// first.
func (ix Index) weigh(tx *db.Tx, q Query, lists []postings, rarity Rarity) []weightedTerm {
	weights := make([]weightedTerm, len(q.terms))
	for i, t := range q.terms {
		weights[i].exact = t.queryWeight
	}
	total := lists[len(lists)-1].frequency
	// The index's size makes no difference between terms that are equally rare.
	if rarity == WithinIndex && lists[0].frequency < total {
		total = max(total, ix.size(tx))
	}
	for _, list := range lists {
		weight := q.terms[list.term].queryWeight * math.Log2(1+total/list.frequency)
		w := &weights[list.term]
		if !list.related || !w.sought {
			w.exact = weight
		}
		if list.related || !w.sought {
			w.related = weight * relatedFactor
		}
		w.sought = true
	}
	return weights
}

const (
	// k1 and b shape BM25's curve, and have their usual values.
	k1, b = 1.2, 0.75
	// typicalLength, in terms, stands in for BM25's mean length, which a few
	// pasted files would raise until they passed for ordinary messages.
	typicalLength = 50
	// phraseBonus rewards a term that follows the same term as it does in the query.
	phraseBonus = 0.25
	// tripleBonus rewards two pairs of letters that overlap as they do in the query.
	tripleBonus = 1.5
	// partFactor discounts a word that is found only inside identifiers.
	partFactor = 0.6
)

// A tally is how one term of the query occurs in a document.
type tally struct {
	// count is of the term itself if exact is set, and otherwise of its relatives.
	count    int
	exact    bool
	inPhrase bool
	inTriple bool
	asWord   bool
}

// rescore reads the candidates, and replaces each score with an exact one. A
// document with only related words, however short, stays below any that has all
// of the query's own.
func (ix Index) rescore(tx *db.Tx, q Query, weights []weightedTerm, candidates []candidate) {
	var onlyRelated []*candidate
	ceiling := math.Inf(1)
	for i := range candidates {
		c := &candidates[i]
		tallies, length := q.tally(ix.document(tx, c.key))
		c.score = score(weights, tallies, length)
		switch held, sought := countExact(weights, tallies); held {
		case 0:
			onlyRelated = append(onlyRelated, c)
		case sought:
			ceiling = min(ceiling, c.score)
		}
	}
	var highest float64
	for _, c := range onlyRelated {
		highest = max(highest, c.score)
	}
	for _, c := range onlyRelated {
		c.score *= min(1, relatedFactor*ceiling/highest)
	}
}

// countExact returns how many sought terms a document holds as they are, and
// how many are sought.
func countExact(weights []weightedTerm, tallies []tally) (held, sought int) {
	for i, w := range weights {
		if w.sought {
			sought++
			if tallies[i].exact {
				held++
			}
		}
	}
	return held, sought
}

func (q Query) tally(doc Document) (tallies []tally, length float64) {
	tallies = make([]tally, len(q.terms))
	next := -1 // This is the position of the term that would continue a phrase.
	recent := [pairStride]int{-1, -1}
	for text := range strings.SplitSeq(string(doc), " ") {
		text, isPart := strings.CutPrefix(text, partMark)
		i, exact := q.match(text)
		before := recent[0]
		recent = [pairStride]int{recent[1], i}
		// A part takes no room in the text, and so interrupts no phrase.
		if !isPart {
			length++
			if i < 0 {
				next = -1
			}
		}
		if i < 0 {
			continue
		}
		t := &tallies[i]
		if exact && !t.exact {
			*t = tally{exact: true}
		}
		if exact == t.exact {
			t.count++
			t.asWord = t.asWord || !isPart
			t.inPhrase = t.inPhrase || i == next
		}
		if q.triples[[2]int{before, i}] {
			t.inTriple, tallies[before].inTriple = true, true
		}
		next = i + 1
	}
	for i, t := range q.terms {
		if t.parts != nil {
			tallies[i] = compoundTally(tallies, t.parts)
		}
	}
	return tallies, length
}

// compoundTally counts a compound as often as its rarest part.
func compoundTally(tallies []tally, parts []int) tally {
	count := math.MaxInt
	for _, i := range parts {
		if !tallies[i].exact {
			return tally{}
		}
		count = min(count, tallies[i].count)
	}
	return tally{count: count, exact: true, asWord: true}
}

// score is BM25 with a minimum for each term, so that a document does not lose
// for its length alone. The minimum falls steeply when the document lacks some
// of the query, because a long one holds part of any query by chance.
func score(weights []weightedTerm, tallies []tally, length float64) (sum float64) {
	covered := coverage(weights, tallies)
	floor := covered * covered * covered
	for i, t := range tallies {
		if t.count == 0 {
			continue
		}
		count := float64(t.count)
		termScore := floor + count*(k1+1)/(count+k1*(1-b+b*length/typicalLength))
		if t.inPhrase {
			termScore *= 1 + phraseBonus
		}
		if t.inTriple {
			termScore *= 1 + tripleBonus
		}
		if !t.asWord {
			termScore *= partFactor
		}
		sum += weights[i].of(t.exact) * termScore
	}
	return sum
}

// coverage is the fraction of the sought weight that a document holds.
func coverage(weights []weightedTerm, tallies []tally) float64 {
	var held, all float64
	for i, w := range weights {
		if !w.sought {
			continue
		}
		all += w.exact
		if tallies[i].count > 0 {
			held += w.of(tallies[i].exact)
		}
	}
	return held / all
}
