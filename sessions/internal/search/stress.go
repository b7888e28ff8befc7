package search

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The stress of a term is how much its being in the query says.
const (
	noStress     = 0
	fillerStress = 0.05
	// grammarStress is for what is mostly grammar, but is sometimes a word.
	grammarStress = 0.07
	// fragmentStress is for a character that may be a word itself.
	fragmentStress = 0.3
	// compoundStress is for all the parts of an identifier together.
	compoundStress = 0.6
	fullStress     = 1
)

// stress judges a token of the query text.
func stress(t token, text string, filler fillerWords) float64 {
	switch {
	case t.kind == character:
		return characterStress(t, text)
	case t.kind == pair && isGrammar(t.word):
		return grammarStress
	case t.kind == part, filler.has(t.word):
		return fillerStress
	}
	return fullStress
}

// characterStress guesses from its neighbours whether a character is a word.
func characterStress(t token, text string) float64 {
	r, _ := utf8.DecodeRuneInString(t.word)
	before, after := text[t.run.start:t.offset], text[t.end:t.run.end]
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case before == "" && after == "":
		return fullStress
	case isGrammar(t.word):
		// Its pairs say all that it does, and a question has a great many.
		return noStress
	case unicode.Is(unicode.Hangul, r) && before == "" && isKoreanParticle(fold(after)):
		return fullStress
	case !unicode.Is(unicode.Han, r):
		return fillerStress
	case (before == "" || isKana(previous)) && (after == "" || isKana(next)):
		return fullStress
	case len(before)+len(after) > len(t.word), isFillerCharacter(previous), isFillerCharacter(next):
		return fragmentStress
	}
	// It is half of a word of two characters.
	return fillerStress
}

func isGrammar(characters string) bool {
	return !strings.ContainsFunc(characters, func(r rune) bool { return !unicode.Is(unicode.Hiragana, r) && !isFillerCharacter(r) })
}

func isKana(r rune) bool { return unicode.In(r, unicode.Hiragana, unicode.Katakana) }
