package search

import (
	"math"
	"slices"
	"strings"

	"openprogram.internal/sessions/internal/db"
)

const (
	// k1 and b shape BM25's curve, and have their usual values.
	k1, b = 1.2, 0.75
	// typicalLength, in terms, stands in for BM25's mean length, which a few
	// pasted files would raise until they passed for ordinary messages.
	typicalLength = 50
	// phraseBonus is for following the same term as in the query.
	phraseBonus = 0.25
	// partShare is what a word is worth if it is only found inside identifiers.
	partShare = 0.6
)

type weighted struct {
	text   string
	weight float64
	// sought is set if the term selects, and some document has it.
	sought bool
}

// weigh values each term of q by how much rarer it is than the commonest,
// which is the last of lists.
func weigh(q Query, lists []postings) []weighted {
	weights := make([]weighted, len(q.terms))
	for i, t := range q.terms {
		weights[i] = weighted{text: t.text, weight: t.stress}
	}
	commonest := lists[len(lists)-1].frequency()
	for _, list := range lists {
		weights[list.term].weight *= math.Log2(1 + commonest/list.frequency())
		weights[list.term].sought = true
	}
	return weights
}

// A tally is how one term of the query occurs in a document.
type tally struct {
	count    int
	inPhrase bool
	asWord   bool
}

// rescore reads the candidates, and replaces each score with an exact one.
func (ix Index) rescore(tx *db.Tx, q Query, weights []weighted, candidates []candidate) {
	for i, c := range candidates {
		tallies, length := q.tally(ix.document(tx, c.key))
		candidates[i].score = score(weights, tallies, length)
	}
}

func (q Query) tally(doc Document) (tallies []tally, length float64) {
	tallies = make([]tally, len(q.terms))
	next := -1 // the term that would continue a phrase
	for text := range strings.SplitSeq(string(doc), " ") {
		text, isPart := strings.CutPrefix(text, partMark)
		i, wanted := q.position[text]
		// A part takes no room in the text, and so interrupts no phrase.
		if !isPart {
			length++
			if !wanted {
				next = -1
			}
		}
		if !wanted {
			continue
		}
		tallies[i].asWord = tallies[i].asWord || !isPart
		tallies[i].count++
		tallies[i].inPhrase = tallies[i].inPhrase || i == next
		next = i + 1
	}
	for i, t := range q.terms {
		if t.parts != nil {
			rarest := slices.MinFunc(t.parts, func(a, b int) int { return tallies[a].count - tallies[b].count })
			tallies[i] = tally{count: tallies[rarest].count, asWord: true}
		}
	}
	return tallies, length
}

// score is BM25 with a floor under each term's share, so that length alone does
// not sink a document. The floor falls steeply with what the document lacks,
// because a long one has some of any query by chance.
func score(weights []weighted, tallies []tally, length float64) (sum float64) {
	covered := coverage(weights, tallies)
	floor := covered * covered * covered
	for i, t := range tallies {
		if t.count == 0 {
			continue
		}
		count := float64(t.count)
		share := floor + count*(k1+1)/(count+k1*(1-b+b*length/typicalLength))
		if t.inPhrase {
			share *= 1 + phraseBonus
		}
		if !t.asWord {
			share *= partShare
		}
		sum += weights[i].weight * share
	}
	return sum
}

// coverage is the fraction of the sought weight that a document holds.
func coverage(weights []weighted, tallies []tally) float64 {
	var held, all float64
	for i, w := range weights {
		if !w.sought {
			continue
		}
		all += w.weight
		if tallies[i].count > 0 {
			held += w.weight
		}
	}
	return held / all
}
