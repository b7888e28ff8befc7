package match

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/coregx/ahocorasick"

	"openprogram.internal/runtime/internal/text"
)

const (
	// Up to this many literals, a fast pass for each beats the automaton's
	// one slow pass for all.
	maxNeedleLiterals = 12
	// These bound the automaton's size when case is ignored.
	maxSpellings           = 4096
	maxSpellingsPerLiteral = 256
)

// A finder returns the index in data of the next place where it finds a
// literal, or len(data).
type finder func(data []byte, from int) int

// A filter finds the places where a match may be. With no finders, it may be
// anywhere.
type filter struct {
	finders []finder
	// These say whether masking or decoding can produce what the finders seek.
	inMask, nonASCII bool
}

func newFilter(literals []literal) (filter, error) {
	var f filter
	var sought []string
	if parts, ok := needleParts(literals); ok {
		for _, part := range parts {
			sought = append(sought, part.text)
			for _, n := range needlesFor(part) {
				f.finders = append(f.finders, n.next)
			}
		}
	} else {
		for _, l := range literals {
			sought = append(sought, l.spellings(min(maxSpellings/len(literals), maxSpellingsPerLiteral))...)
		}
		find, err := anyOf(sought)
		if err != nil {
			return filter{}, err
		}
		f.finders = []finder{find}
	}
	f.inMask = slices.ContainsFunc(sought, text.MayBeInMask)
	f.nonASCII = slices.ContainsFunc(sought, hasNonASCII)
	return f, nil
}

func hasNonASCII(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// needleParts returns what needles would seek, if they suit all the literals.
func needleParts(literals []literal) (parts []literal, ok bool) {
	for _, l := range literals {
		part, ok := l.forNeedle()
		if !ok {
			return nil, false
		}
		parts = append(parts, part)
	}
	return parts, len(parts) <= maxNeedleLiterals
}

func anyOf(spellings []string) (finder, error) {
	automaton, err := ahocorasick.NewBuilder().AddStrings(spellings).Build()
	if err != nil {
		return nil, err
	}
	return func(data []byte, from int) int {
		// Find first looks through all that it is given for each first byte. In
		// windows, that stays cheap however often it is called.
		const window, longest = 4 << 10, maxLiteralLength * utf8.UTFMax
		for ; from < len(data); from += window {
			if found, ok := automaton.Find(data[:min(from+window+longest, len(data))], from); ok {
				return found.Start
			}
		}
		return len(data)
	}, nil
}

// rulesOut reports whether the raw bytes of the scanner's chunk show that its
// clean text has no match. It never changes an answer, so a pattern learns
// nothing from it about what is masked.
func (f filter) rulesOut(s *text.Scanner) bool {
	if f.finders == nil || f.inMask || f.nonASCII && !s.IsUTF8() {
		return false
	}
	raw := s.Chunk().Raw
	return !slices.ContainsFunc(f.finders, func(find finder) bool { return find(raw, 0) < len(raw) })
}

// candidates yields the lines that may match, each with its index in data.
func (f filter) candidates(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		next := slices.Repeat([]int{-1}, len(f.finders)) // what each finder last returned
		for start, index := 0, 0; start < len(data); index++ {
			if len(next) > 0 {
				for i := range next {
					if next[i] < start {
						next[i] = f.finders[i](data, start)
					}
				}
				nearest := slices.Min(next)
				if nearest == len(data) {
					return
				}
				index += bytes.Count(data[start:nearest], []byte{'\n'})
				start += bytes.LastIndexByte(data[start:nearest], '\n') + 1
			}
			line, _, _ := bytes.Cut(data[start:], []byte{'\n'})
			if !yield(index, text.TrimEOL(line)) {
				return
			}
			start += len(line) + 1
		}
	}
}
