package search

import (
	"math"
	"strings"

	"openprogram.internal/sessions/internal/db"
)

// A term earns its weight by being there. The bonuses, as shares of that, are
// small: they order documents that hold much the same terms.
const (
	// densityBonus is approached by a term that is frequent for the length of
	// its document, along BM25's curve with its usual k1 and b.
	densityBonus = 0.5
	k1, b        = 1.2, 0.75
	// phraseBonus is for following the same term as in the query.
	phraseBonus = 0.25
)

type weighted struct {
	text   string
	weight float64
}

// weigh values each term of q by how much rarer it is than the commonest,
// which is the last of lists.
func weigh(q Query, lists []postings) []weighted {
	weights := make([]weighted, len(q.terms))
	for i, t := range q.terms {
		weights[i] = weighted{t.text, t.stress}
	}
	commonest := lists[len(lists)-1].frequency()
	for _, list := range lists {
		weights[list.term].weight *= math.Log2(1 + commonest/list.frequency())
	}
	return weights
}

// A tally is how one term of the query occurs in a document.
type tally struct {
	count    int
	inPhrase bool
}

// rescore reads the candidates, and replaces each score with an exact one.
func (ix Index) rescore(tx *db.Tx, q Query, weights []weighted, candidates []candidate) {
	tallies := make([][]tally, len(candidates))
	lengths := make([]float64, len(candidates))
	var mean float64
	for i, c := range candidates {
		tallies[i], lengths[i] = q.tally(ix.document(tx, c.key))
		mean += lengths[i] / float64(len(candidates))
	}
	for i := range candidates {
		candidates[i].score = score(weights, tallies[i], lengths[i]/mean)
	}
}

func (q Query) tally(doc Document) (tallies []tally, length float64) {
	tallies = make([]tally, len(q.terms))
	next := -1 // the term that would continue a phrase
	for text := range strings.SplitSeq(string(doc), " ") {
		length++
		i, wanted := q.position[text]
		if !wanted {
			next = -1
			continue
		}
		tallies[i].count++
		tallies[i].inPhrase = tallies[i].inPhrase || i == next
		next = i + 1
	}
	return tallies, length
}

func score(weights []weighted, tallies []tally, relativeLength float64) (sum float64) {
	for i, t := range tallies {
		if t.count == 0 {
			continue
		}
		count := float64(t.count)
		share := 1 + densityBonus*count/(count+k1*(1-b+b*relativeLength))
		if t.inPhrase {
			share += phraseBonus
		}
		sum += weights[i].weight * share
	}
	return sum
}
