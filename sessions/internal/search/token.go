// Package search finds and ranks text. SQLite's FTS5 only keeps the lists of
// which documents hold which terms: the terms are made and weighed here.
//
// [Analyse] and [Table.Add] make a text findable. [Parse] and [Index.Find] find it.
package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWord bounds a word, in bytes. A longer one is cut to this length.
const maxWord = 128

// A token is a piece of text that can be searched for.
type token struct {
	// word is folded, but not stemmed.
	word string
	// offset is where it starts in the text.
	offset int
	kind   kind
	// A character also has its end, and the unspaced stretch that it is in.
	end int
	run struct{ start, end int }
}

type kind uint8

const (
	whole     kind = iota
	part           // of an identifier
	character      // of an unspaced script
	pair           // of such characters
)

// term is the token as the index knows it.
func (t token) term() string { return stem(t.word) }

type class int

const (
	separator class = iota
	letter          // or digit, of a script that puts spaces between words
	unspaced        // Chinese, Japanese and the like
	symbol          // an emoji is a word of its own
	mark            // belongs to the character before it
)

func classify(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return letter
	case r < utf8.RuneSelf, r == utf8.RuneError:
		return separator
	case 0x4e00 <= r && r <= 0x9fff, r == 'ー', r == 'ｰ':
		return unspaced
	case unicode.IsMark(r), r == 'ﾞ', r == 'ﾟ', r == '\u00ad':
		return mark
	case unicode.Is(unicode.So, r):
		return symbol
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return separator
	case r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return letter
}

// tokens splits text into words, and follows an identifier with its parts. With
// no dictionary to tell where the words of an unspaced script end, it gives
// each character and each adjacent pair.
func tokens(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for start, more := 0, true; start < len(text) && more; {
			r, size := utf8.DecodeRuneInString(text[start:])
			end := start + size
			class := classify(r)
			switch class {
			case letter:
				end += span(text[end:], class)
				word := fold(text[start:end])
				more = word == "" || yield(token{word: word, offset: start}) && yieldParts(text, start, end, yield)
				if suffix := languageSuffix(word, text[end:]); more && suffix != "" {
					more = yield(token{word: word + suffix, offset: start})
				}
			case unspaced:
				end += span(text[end:], class)
				more = yieldCharacters(text[start:end], start, yield)
			case symbol:
				more = yield(token{word: text[start:end], offset: start})
			case separator, mark:
			}
			start = end
		}
	}
}

// span returns the length of the prefix of text that is of one class, marks
// included.
func span(text string, of class) int {
	for i, r := range text {
		if class := classify(r); class != of && class != mark {
			return i
		}
	}
	return len(text)
}

// languageSuffix returns the "++" or "#" that follows a single letter, so that
// C++ and C# can be told from C.
func languageSuffix(word, rest string) string {
	for _, suffix := range [...]string{"++", "#"} {
		if len(word) == 1 && strings.HasPrefix(rest, suffix) {
			return suffix
		}
	}
	return ""
}

// pairStride is how many tokens it is from one pair of a run to the next.
const pairStride = 2

// isSpeltOut reports whether text is in an unspaced script whose characters are
// single letters. Two of those say much less than two Chinese characters do.
func isSpeltOut(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// yieldCharacters yields each character of a run of unspaced text, and each
// adjacent pair. It returns false if yield does.
func yieldCharacters(run string, offset int, yield func(token) bool) bool {
	var previous token
	for i := 0; i < len(run); {
		size := max(norm.NFKC.NextBoundaryInString(run[i:], true), 1)
		current := token{word: fold(run[i : i+size]), offset: offset + i, kind: character, end: offset + i + size}
		current.run.start, current.run.end = offset, offset+len(run)
		i += size
		if current.word == "" {
			continue
		}
		if previous.word != "" && !yield(token{word: previous.word + current.word, offset: previous.offset, kind: pair}) {
			return false
		}
		if !yield(current) {
			return false
		}
		previous = current
	}
	return true
}

// fold removes the differences that a searcher should not have to get right:
// case, accents, width and ligatures. The only ASCII that remains is letters
// and digits.
func fold(word string) string {
	word = word[:runeStart(word, maxWord)]
	if strings.IndexFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) < 0 {
		return strings.ToLower(word)
	}
	if r, size := utf8.DecodeRuneInString(word); size == len(word) && unicode.Is(unicode.Unified_Ideograph, r) {
		return word
	}
	var folded strings.Builder
	for _, r := range norm.NFKD.String(word) {
		r = unicode.ToLower(r)
		if plain := plainSpelling(r); plain != "" {
			folded.WriteString(plain)
		} else if classify(r) != separator && !isAccent(r) {
			folded.WriteRune(r)
		}
	}
	return norm.NFC.String(folded.String())
}

// isAccent reports whether r is a mark that writers often leave out. In other
// scripts, such as Japanese and Hindi, a mark makes a different word.
func isAccent(r rune) bool {
	return 0x0300 <= r && r <= 0x036f || // Latin, Greek and Cyrillic
		0x0591 <= r && r <= 0x05c7 || // Hebrew points
		0x064b <= r && r <= 0x065f || // Arabic vowels
		r == '\u00ad' || unicode.Is(unicode.Variation_Selector, r)
}

// plainSpelling returns the plain form of a letter that Unicode does not
// decompose, or "" for any other.
func plainSpelling(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ':
		return "d"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	}
	return ""
}

// runeStart clamps an offset to text, and moves it back to the start of a
// character.
func runeStart(text string, offset int) int {
	if offset >= len(text) {
		return len(text)
	}
	for back := 1; back < utf8.UTFMax && offset > 0 && !utf8.RuneStart(text[offset]); back++ {
		offset--
	}
	return max(offset, 0)
}
