package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A long query is known by its two ends, where people put the question.
const (
	endBytes = 4096
	endTerms = 64
)

// The stress of a term is how much its being in the query says.
const (
	fillerStress    = 0.05
	characterStress = 0.3
	fullStress      = 1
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
	var all []term
	for t := range tokens(text) {
		all = append(all, term{t.term(), stress(t)})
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

func stress(t token) float64 {
	r, _ := utf8.DecodeRuneInString(t.word)
	switch {
	case t.run == 0 && isFiller(t.word):
		return fillerStress
	case t.run == 0, t.run == len(t.word):
		return fullStress
	case t.run > 2*len(t.word) && unicode.Is(unicode.Han, r) && !strings.ContainsRune(fillerCharacters, r):
		// Within a sentence, one character may well be a word.
		return characterStress
	}
	return fillerStress
}

const fillerCharacters = "的了是在我你他她它们这那什么吗呢吧和与有个一不也都就何私"

func isFiller(word string) bool {
	switch word {
	case "a", "about", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can",
		"could", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "him", "his",
		"how", "i", "if", "in", "into", "is", "it", "its", "me", "my", "not", "of", "on", "or", "our",
		"please", "s", "she", "should", "so", "t", "than", "that", "the", "their", "them", "then",
		"there", "these", "they", "this", "those", "to", "was", "we", "were", "what", "when", "where",
		"which", "who", "why", "with", "would", "you", "your":
		return true
	}
	return false
}
