package search

import "slices"

// A long query is known by its two ends, where people put the question.
const (
	endBytes = 4096
	endTerms = 64
)

// A Query is what to look for. Any text makes one: there is no syntax.
type Query struct {
	terms []term
	// position finds a term in terms.
	position map[string]int
}

type term struct {
	text   string
	stress float64
}

// Parse makes a query, at a cost that does not depend on the length of text.
func Parse(text string) Query {
	if len(text) > 2*endBytes {
		text = text[:boundary(text, endBytes)] + " " + text[boundary(text, len(text)-endBytes):]
	}
	words := slices.Collect(tokens(text))
	filler := fillerOf(words)
	all := make([]term, len(words))
	for i, t := range words {
		all[i] = term{t.term(), stress(t, text, filler)}
	}
	q := Query{position: map[string]int{}}
	for _, t := range all {
		if len(q.terms) == endTerms {
			break
		}
		q.add(t)
	}
	tail := len(all)
	for fresh := (map[string]bool{}); tail > 0 && len(fresh) < endTerms; tail-- {
		if _, known := q.position[all[tail-1].text]; !known {
			fresh[all[tail-1].text] = true
		}
	}
	for _, t := range all[tail:] {
		q.add(t)
	}
	// "To be or not to be" has nothing better to go by.
	if !slices.ContainsFunc(q.terms, term.selects) {
		for i := range q.terms {
			q.terms[i].stress = fullStress
		}
	}
	return q
}

func (q *Query) add(t term) {
	if i, known := q.position[t.text]; known {
		q.terms[i].stress = max(q.terms[i].stress, t.stress)
		return
	}
	q.position[t.text] = len(q.terms)
	q.terms = append(q.terms, t)
}

// selects reports whether the term is enough to make a document match. Filler
// only helps to order the documents that do.
func (t term) selects() bool { return t.stress > fillerStress }
