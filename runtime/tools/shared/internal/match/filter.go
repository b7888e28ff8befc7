package match

import (
	"bytes"
	"iter"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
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

// A longer literal is cut to this many characters, which rule out as much.
const maxLiteralLength = 32

// A literal is text that a match contains.
type literal struct {
	text     string
	foldCase bool
}

// required returns literals of which every match of re contains at least
// one, or nil if it knows of none.
func required(re *syntax.Regexp) []literal {
	switch re.Op {
	case syntax.OpLiteral:
		text := string(re.Rune[:min(len(re.Rune), maxLiteralLength)])
		return []literal{{text: text, foldCase: re.Flags&syntax.FoldCase != 0}}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		var best []literal
		for _, sub := range re.Sub {
			if set := required(sub); shortest(set) > shortest(best) {
				best = set
			}
		}
		return best
	case syntax.OpAlternate:
		var all []literal
		for _, sub := range re.Sub {
			set := required(sub)
			if set == nil {
				return nil
			}
			all = append(all, set...)
		}
		return all
	}
	return nil
}

func shortest(set []literal) int {
	if set == nil {
		return 0
	}
	n := maxLiteralLength
	for _, l := range set {
		n = min(n, len(l.text))
	}
	return n
}

// forNeedle returns the literal, or if it ignores case, its longest part that
// has only ASCII spellings, in lower case. It fails if too little is left.
func (l literal) forNeedle() (part literal, ok bool) {
	if !l.foldCase {
		return l, true
	}
	longest := ""
	for run := range strings.FieldsFuncSeq(l.text, foldsBeyondASCII) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return literal{text: strings.ToLower(longest), foldCase: true}, len(longest) >= min(len(l.text), 3)
}

// foldsBeyondASCII is true of k and s too: the Kelvin sign and the long s.
func foldsBeyondASCII(r rune) bool {
	return max(r, unicode.SimpleFold(r), unicode.SimpleFold(unicode.SimpleFold(r))) >= utf8.RuneSelf
}

// spellings returns every way to write the literal. Where those would be more
// than limit, it returns every way to write the literal's start.
func (l literal) spellings(limit int) []string {
	if !l.foldCase {
		return []string{l.text}
	}
	all := []string{""}
	for i, r := range l.text {
		var longer []string
		for _, start := range all {
			longer = append(longer, start+string(r))
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				longer = append(longer, start+string(other))
			}
		}
		if i > 0 && len(longer) > limit {
			break
		}
		all = longer
	}
	return all
}

// The bytes of source code and prose, the most frequent first.
const byFrequency = " \t\netarsoinlc,0u.dp/fm()x_hg=1\"bvy:2{}-TSAERCIw3P*kNO4ML6D8F;5[]79UBV'<>GH#&+W\\XY!zjKq|$%Z`QJ?@^~"

// A needle finds a literal by its rarest byte, which the processor can look
// for many bytes at a time. That is several times faster than [bytes.Index],
// which starts from the first.
type needle struct {
	text     []byte
	foldCase bool
	rare     byte
	offset   int // of rare in text
}

func needlesFor(l literal) []needle {
	n := needle{text: []byte(l.text), foldCase: l.foldCase}
	for i, c := range n.text {
		if rarity(c) >= rarity(n.text[n.offset]) {
			n.offset = i
		}
	}
	n.rare = n.text[n.offset]
	if !l.foldCase || n.rare < 'a' || n.rare > 'z' {
		return []needle{n}
	}
	capital := n
	capital.rare -= 'a' - 'A'
	return []needle{n, capital}
}

func rarity(c byte) int {
	if rank := strings.IndexByte(byFrequency, c); rank >= 0 {
		return rank
	}
	return len(byFrequency)
}

// next is a [finder].
func (n *needle) next(data []byte, from int) int {
	for last := len(data) - len(n.text); from <= last; from++ {
		i := bytes.IndexByte(data[from+n.offset:last+n.offset+1], n.rare)
		if i < 0 {
			break
		}
		from += i
		// Setting 0x20 folds a letter's case, and makes this first check cheap.
		if found := data[from : from+len(n.text)]; found[0]|0x20 == n.text[0]|0x20 && n.is(found) {
			return from
		}
	}
	return len(data)
}

func (n *needle) is(found []byte) bool {
	if n.foldCase {
		return bytes.EqualFold(found, n.text)
	}
	return bytes.Equal(found, n.text)
}
