// Package fit cuts values so that their JSON stays within a size.
package fit

import (
	"slices"
	"unicode/utf8"

	"openprogram.internal/runtime/tool"
)

// Size is the length of v as [tool.JSON] writes it. v must be encodable.
func Size(v any) int {
	result, err := tool.JSON(v)
	if err != nil {
		panic(err)
	}
	return len(result[0].Text)
}

// Text returns text if it takes at most room bytes inside a JSON string, and
// otherwise as much of it as fits before the marker. The marker is kept even
// where it does not fit.
func Text(text string, room int, marker string) string {
	if fittingPrefix(text, room) == len(text) {
		return text
	}
	return text[:fittingPrefix(text, room-Width(marker))] + marker
}

// Page is like [Text] for the part of text from a byte offset on. The marker is
// given the offset at which the next page starts.
func Page(text string, offset, room int, marker func(next int) string) (page string, isCut bool) {
	offset = len(tool.Clip(text, offset))
	rest := text[offset:]
	if fittingPrefix(rest, room) == len(rest) {
		return rest, false
	}
	n := fittingPrefix(rest, room-Width(marker(len(text))))
	return rest[:n] + marker(offset+n), true
}

// Width is the most bytes that text takes inside a JSON string.
func Width(text string) (n int) {
	for _, r := range text {
		n += runeWidth(r)
	}
	return n
}

// Share divides room among texts of the given widths. It returns the most
// that any one may take, such that the short ones stay whole.
func Share(widths []int, room int) int {
	for i, w := range slices.Sorted(slices.Values(widths)) {
		if even := room / (len(widths) - i); w > even {
			return even
		}
		room -= w
	}
	return tool.MaxText
}

// fittingPrefix returns the length of the longest prefix of text that takes at
// most room bytes inside a JSON string.
func fittingPrefix(text string, room int) int {
	for i, r := range text {
		room -= runeWidth(r)
		if room < 0 {
			return i
		}
	}
	return len(text)
}

func runeWidth(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
		return len(`\n`)
	case r < ' ', r == '\u2028', r == '\u2029', r == utf8.RuneError:
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}
