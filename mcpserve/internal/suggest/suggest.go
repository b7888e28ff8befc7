// Package suggest finds the word that a person probably meant to type.
package suggest

import (
	"slices"
	"strings"
	"unicode"
)

// Closest returns the known word most like word, the first of equals, and
// false if none is near enough to be worth suggesting. Letter case and
// punctuation do not count, so "baseUrl" is as near as can be to "base_url".
func Closest(word string, known []string) (string, bool) {
	typed := letters(word)
	best, bestCost := "", min(1+len(typed)/4, 3)+1
	for _, candidate := range known {
		if c := cost(typed, letters(candidate)); c < bestCost {
			best, bestCost = candidate, c
		}
	}
	return best, best != ""
}

// cost is the number of slips between two words. A word cut short, in the
// singular or the plural, is two slips however many letters are missing.
func cost(a, b []rune) int {
	const unrelated = 1 << 10
	if len(a) > len(b) {
		a, b = b, a
	}
	slips := unrelated
	if len(b)-len(a) <= 3 {
		if d := distance(a, b); d < len(a) {
			slips = d
		}
	}
	if stem := strings.TrimSuffix(string(a), "s"); len(stem) >= 4 && strings.HasPrefix(string(b), stem) {
		return min(slips, 2)
	}
	return slips
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			row[j+1] = min(substitution, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// letters keeps a word's letters and digits, and no more of them than a name has.
func letters(word string) []rune {
	const longestName = 128
	kept := slices.DeleteFunc([]rune(strings.ToLower(word)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return kept[:min(len(kept), longestName)]
}
