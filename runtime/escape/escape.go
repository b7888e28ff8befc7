// Package escape keeps a model's or a repository's words from acting as
// anything but text where they are shown.
package escape

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Terminal spells out control characters and hidden ones, so that text from a model
// or a caller can neither drive the terminal nor pass unseen. Newlines and tabs
// stay, and JSON stays valid.
func Terminal(text string) string {
	var out strings.Builder
	var previous rune
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case r == '\n' || r == '\t':
			out.WriteRune(r)
		case r < ' ':
			fmt.Fprintf(&out, `\x%02x`, r)
		case unicode.IsControl(r) || isHidden(previous, r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		default:
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}

// HasHidden reports whether text has a character that a model would read and a
// person would not see.
func HasHidden(text string) bool {
	var previous rune
	for _, r := range text {
		if isHidden(previous, r) {
			return true
		}
		previous = r
	}
	return false
}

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
