package search

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// An identifier that a person wrote has only a few pieces, and most are words.
const (
	maxPieces      = 12
	maxNumbers     = 2
	maxLoneLetters = 1
)

// A piece is a run of digits, or a run of letters up to a change of case.
type piece struct {
	start, end int
	number     bool
}

// yieldParts yields the parts of the word text[offset:end], if it is an
// identifier: "get", "user" and "id" for "getUserID". It returns false if yield
// does.
func yieldParts(text string, offset, end int, yield func(token) bool) bool {
	word := text[offset:end]
	if len(word) > maxWord || isOrdinaryWord(word) {
		return true
	}
	var buffer [maxPieces + 1]piece
	pieces := appendPieces(word, buffer[:0])
	if len(pieces) < 2 || !isName(word, pieces) || looksRandom(text, offset, end) {
		return true
	}
	emit := func(start, end int) bool {
		folded := fold(word[start:end])
		return folded == "" || yield(token{word: folded, offset: offset + start, kind: part})
	}
	for i, p := range pieces {
		// "MySQL8" has "MySQL" in it, as well as "My" and "SQL".
		if letters := letterRunLength(pieces, i); 1 < letters && letters < len(pieces) && !emit(p.start, pieces[i+letters-1].end) {
			return false
		}
		if !p.isLoneLetter(word) && !emit(p.start, p.end) {
			return false
		}
	}
	return true
}

// isOrdinaryWord is a quick test that rules out nearly all the words of English
// prose: it has no digit, and no capital after the first letter.
func isOrdinaryWord(word string) bool {
	for i := 1; i < len(word); i++ {
		if !isLower(word[i]) {
			return false
		}
	}
	return !isDigit(word[0])
}

// appendPieces appends the pieces of word, and stops once there are too many.
func appendPieces(word string, pieces []piece) []piece {
	var previous rune
	for i, r := range word {
		if classify(r) == mark {
			continue
		}
		if len(pieces) == 0 || startsPiece(previous, r, word[i+utf8.RuneLen(r):], i-pieces[len(pieces)-1].start) {
			if len(pieces) > 0 {
				pieces[len(pieces)-1].end = i
			}
			pieces = append(pieces, piece{start: i, end: len(word), number: unicode.IsDigit(r)})
			if len(pieces) > maxPieces {
				break
			}
		}
		previous = r
	}
	return pieces
}

func startsPiece(previous, r rune, rest string, sizeSoFar int) bool {
	switch {
	case unicode.IsDigit(previous) != unicode.IsDigit(r):
		return true
	case !unicode.IsUpper(r):
		return false
	case !unicode.IsUpper(previous):
		return true
	}
	// An acronym ends before a word, as in "HTTPServer" but not "OAuth" or "UUIDs".
	second, size := utf8.DecodeRuneInString(rest)
	third, _ := utf8.DecodeRuneInString(rest[size:])
	return sizeSoFar > 1 && unicode.IsLower(second) && unicode.IsLower(third)
}

func isName(word string, pieces []piece) bool {
	var numbers, loneLetters int
	for _, p := range pieces {
		if p.number {
			numbers++
		} else if p.isLoneLetter(word) {
			loneLetters++
		}
	}
	return numbers+loneLetters < len(pieces) && len(pieces) <= maxPieces && numbers <= maxNumbers && loneLetters <= maxLoneLetters
}

func (p piece) isLoneLetter(word string) bool {
	_, size := utf8.DecodeRuneInString(word[p.start:])
	return !p.number && p.start+size == p.end
}

// letterRunLength counts the pieces from i up to the next number. It returns 0
// unless a run of letters starts at i.
func letterRunLength(pieces []piece, i int) (n int) {
	if i > 0 && !pieces[i-1].number {
		return 0
	}
	for i+n < len(pieces) && !pieces[i+n].number {
		n++
	}
	return n
}

const (
	// minHashLength is the length from which hexadecimal is taken for a hash.
	minHashLength = 6
	// minCodeLength is the length from which other text can be told from a name.
	minCodeLength = 16
	// A name is mostly in lower case, or else seldom switches from lower case
	// to upper or between letters and digits. In base64 both rates are about 0.4.
	minLowerRate  = 0.6
	maxChangeRate = 0.2
)

// looksRandom reports whether the word text[start:end] is a hash or an id, or
// part of one. It looks at the surrounding text too, because "+", "/", "-" and
// "_" cut base64 into words that look like names.
func looksRandom(text string, start, end int) bool {
	word := text[start:end]
	if len(word) >= minHashLength && strings.Trim(word, "0123456789abcdefABCDEF") == "" ||
		len(word) >= minCodeLength && word == strings.ToUpper(word) {
		return true
	}
	for least := max(start-2*minCodeLength, 0); start > least && isBase64(text[start-1]); {
		start--
	}
	for most := min(end+2*minCodeLength, len(text)); end < most && isBase64(text[end]); {
		end++
	}
	return end-start >= minCodeLength && isJumbled(text[start:end])
}

func isJumbled(text string) bool {
	var lower, changes float64
	for i := 1; i < len(text); i++ {
		if isLower(text[i]) {
			lower++
		}
		if a, b := text[i-1], text[i]; isLower(a) && isUpper(b) || isLetter(a) && isDigit(b) || isDigit(a) && isLetter(b) {
			changes++
		}
	}
	size := float64(len(text) - 1)
	return lower/size < minLowerRate && changes/size > maxChangeRate
}

func isBase64(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '+' || c == '/' || c == '-' || c == '_'
}
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
