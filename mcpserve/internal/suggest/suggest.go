// Package suggest finds the word that a person probably meant to type.
package suggest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known word most like word, the first of equals, and
// false if none is near enough to be worth suggesting. Letter case and
// punctuation do not count, so "baseUrl" is as near as can be to "base_url".
func Closest(word string, known []string) (string, bool) {
	typed := letters(word)
	allowed := min(1+len(typed)/4, 3) // A longer word may have more typos.
	best, bestCost := "", allowed+1
	for _, candidate := range known {
		if c := typos(typed, letters(candidate)); c < bestCost {
			best, bestCost = candidate, c
		}
	}
	return best, best != ""
}

// Hint asks whether the [Closest] known word was meant. If there is none, it
// returns otherwise.
func Hint(word string, known []string, otherwise string) string {
	if closest, ok := Closest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return otherwise
}

// typos counts the typing mistakes between two words. Two letters in the wrong
// order are one mistake. A word that is cut short, in the singular or the
// plural, is two, however many letters are missing.
func typos(a, b []rune) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	count := levenshtein.ComputeDistance(string(a), string(b))
	if count == 2 && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		count = 1
	}
	if count >= len(a) {
		count = math.MaxInt // The words have nothing in common.
	}
	if stem := strings.TrimSuffix(string(a), "s"); len(stem) >= 4 && strings.HasPrefix(string(b), stem) {
		return min(count, 2)
	}
	return count
}

// letters returns a word's letters and digits in lower case. It cuts a very
// long word, to bound the cost of comparing it.
func letters(word string) []rune {
	const longestName = 128
	kept := slices.DeleteFunc([]rune(strings.ToLower(word)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return kept[:min(len(kept), longestName)]
}
