package cli

import "unicode"

const (
	nonJoiner, joiner     = '\u200c', '\u200d'
	textStyle, emojiStyle = '\ufe0e', '\ufe0f'
)

// isHidden reports whether a model would read r while a person would not see it.
// One joiner or style selector behind a visible character is not hidden, outside
// ASCII words: it shapes an emoji, or a word in a script such as Persian.
func isHidden(previous, r rune) bool {
	shapesPrevious := previous > unicode.MaxASCII && !isInvisible(previous)
	switch r {
	case nonJoiner, joiner:
		return !shapesPrevious && previous != emojiStyle
	case textStyle, emojiStyle:
		return !shapesPrevious && !unicode.IsDigit(previous)
	}
	return isInvisible(r)
}

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && !unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// hasHidden reports whether any character of text [isHidden].
func hasHidden(text string) bool {
	var previous rune
	for _, r := range text {
		if isHidden(previous, r) {
			return true
		}
		previous = r
	}
	return false
}
