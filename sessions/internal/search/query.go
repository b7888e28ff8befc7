package search

import (
	"slices"
	"strings"
)

// A long query is known by its two ends, where people put the question.
const (
	endBytes = 4096
	endTerms = 64
	// maxTerms leaves some room for compounds.
	maxTerms = 2*endTerms + 16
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
	// parts makes it a compound, which a document holds if it has the terms at
	// all these positions. Its text is theirs, with spaces between.
	parts []int
	// whole is the position of the word that a compound is made from.
	whole int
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
		all[i] = term{text: t.term(), stress: stress(t, text, filler)}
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
	for i, t := range words {
		if position, known := q.position[all[i].text]; known && t.kind == whole {
			q.addCompound(position, words[i+1:], all[i+1:])
		}
	}
	return q
}

// addCompound adds the parts that words begin with as one term, so that
// "getUser" finds "getUserById" and "ticket7" does not find every ticket.
func (q *Query) addCompound(of int, words []token, terms []term) {
	var (
		texts     []string
		positions []int
	)
	for i := 0; i < len(words) && words[i].kind == part; i++ {
		position, known := q.position[terms[i].text]
		if !known {
			return
		}
		texts, positions = append(texts, terms[i].text), append(positions, position)
	}
	if len(positions) > 1 && len(q.terms) < maxTerms {
		q.add(term{strings.Join(texts, " "), compoundStress, positions, of})
	}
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
