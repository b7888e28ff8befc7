package search

import "strings"

// A snippet is about this many bytes, of which lead come before the match.
const (
	snippetBytes = 240
	leadBytes    = 60
)

// Snippet returns, on one line, the part of text where most of q comes together.
func (q Query) Snippet(text string) string {
	at := q.densest(text)
	start := boundary(text, min(at-leadBytes, len(text)-snippetBytes))
	end := boundary(text, start+snippetBytes)

	var before, after string
	if start > 0 {
		before = "…"
		start += strings.IndexAny(text[start:at], " \n") + 1
	}
	if end < len(text) {
		after = "…"
		if space := strings.LastIndexAny(text[start:end], " \n"); start+space > end-leadBytes/2 {
			end = start + space
		}
	}
	return before + strings.Join(strings.Fields(text[start:end]), " ") + after
}

// worths values the terms in whole numbers, so that equal stretches compare
// equal. A compound's worth goes to its parts.
func (q Query) worths() []int {
	worths := make([]int, len(q.terms))
	for i, t := range q.terms {
		for _, position := range t.parts {
			worths[position] += int(100*t.stress) / len(t.parts)
		}
		if t.parts == nil && t.selects() {
			worths[i] += int(100 * t.stress)
		}
	}
	return worths
}

// densest is the offset of the first stretch with the most of q's terms.
func (q Query) densest(text string) (offset int) {
	type match struct{ term, offset int }
	var (
		window       []match
		counts       = make([]int, len(q.terms))
		held, record int
		all          int
	)
	worth := q.worths()
	for _, w := range worth {
		all += w
	}
	for t := range tokens(text) {
		i, wanted := q.position[t.term()]
		if !wanted || worth[i] == 0 {
			continue
		}
		window = append(window, match{i, t.offset})
		if counts[i]++; counts[i] == 1 {
			held += worth[i]
		}
		for ; t.offset-window[0].offset > snippetBytes/2; window = window[1:] {
			if counts[window[0].term]--; counts[window[0].term] == 0 {
				held -= worth[window[0].term]
			}
		}
		if held > record {
			record, offset = held, window[0].offset
		}
		if record == all {
			break
		}
	}
	return offset
}
