// Package match finds the lines that fit a regular expression. It runs the
// expression only on lines that have a literal which every match needs.
package match

import (
	"context"
	"io"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"openprogram.internal/runtime/internal/text"
)

// A line's length times the size of the program bounds the work of matching.
// Above this, a slower match that can be cancelled is used.
const uninterruptedWork = 1 << 20

// A Pattern is safe for concurrent use.
type Pattern struct {
	re       *regexp.Regexp
	group    string // re's source, to be part of a longer expression
	size     int    // of re's program
	nonASCII bool   // whether the expression has a character outside ASCII
	filter   filter
}

// A Hit is a line that matches.
type Hit struct {
	Line       int
	Text       []byte
	Start, End int // of the first match in Text
	text.Cuts
}

// Compile parses an RE2 expression.
func Compile(expr string, ignoreCase bool) (*Pattern, error) {
	if ignoreCase {
		expr = "(?i)" + expr
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{group: group(expr), size: len(program.Inst), nonASCII: hasNonASCII(expr)}
	if p.filter, err = newFilter(required(tree)); err != nil {
		return nil, err
	}
	if p.re, err = regexp.Compile(expr); err != nil {
		return nil, err
	}
	return p, nil
}

// group puts a valid expression in brackets, ending a \Q that was left open.
func group(expr string) string {
	if _, err := syntax.Parse(expr+`\E`, syntax.Perl); err == nil {
		expr += `\E`
	}
	return "(?:" + expr + ")"
}

// Search gives found each line of the scanner's file that matches, once,
// until it returns false. A hit's text is valid only during that call.
//
// It reports whether a guessed encoding may have garbled a hit or cost one.
func (p *Pattern) Search(ctx context.Context, s *text.Scanner, found func(Hit) bool) (guessed bool, err error) {
	reported := 0
	for s.Scan(ctx) {
		// This comes before the filter, whose verdict must never show.
		guessed = guessed || p.nonASCII && s.IsGuessed()
		chunk := s.Chunk()
		if chunk.Line == reported || p.filter.rulesOut(s) {
			continue
		}
		re, err := p.regexpFor(chunk.Cuts)
		if err != nil {
			return false, err
		}
		for skipped, line := range p.filter.candidates(s.Clean()) {
			span := p.find(ctx, re, line)
			if err := ctx.Err(); err != nil {
				return false, err
			}
			if span == nil {
				continue
			}
			guessed = guessed || s.IsGuessed() && hasNonASCII(string(line))
			reported = chunk.Line + skipped
			if !found(newHit(reported, line, span, chunk.Cuts)) {
				return guessed, nil
			}
		}
	}
	return guessed, s.Err()
}

// regexpFor keeps ^, $ and \b from taking a cut for the end of the line, by
// demanding a character beyond the match on that side.
func (p *Pattern) regexpFor(cuts text.Cuts) (*regexp.Regexp, error) {
	if cuts == (text.Cuts{}) {
		return p.re, nil
	}
	expr := p.group
	if cuts.Before {
		expr = "." + expr
	}
	if cuts.After {
		expr += "."
	}
	return regexp.Compile(expr)
}

// newHit takes the characters that regexpFor demanded off the span again.
func newHit(number int, line []byte, span []int, cuts text.Cuts) Hit {
	hit := Hit{Line: number, Text: line, Start: span[0], End: span[1], Cuts: cuts}
	if cuts.Before {
		_, size := utf8.DecodeRune(line[hit.Start:])
		hit.Start += size
	}
	if cuts.After {
		_, size := utf8.DecodeLastRune(line[:hit.End])
		hit.End -= size
	}
	return hit
}

func (p *Pattern) find(ctx context.Context, re *regexp.Regexp, line []byte) []int {
	if len(line) <= uninterruptedWork/p.size {
		return re.FindIndex(line)
	}
	return re.FindReaderIndex(&cancellableLine{ctx: ctx, rest: line})
}

// A cancellableLine ends early when its context is cancelled.
type cancellableLine struct {
	ctx  context.Context
	rest []byte
}

func (r *cancellableLine) ReadRune() (rune, int, error) {
	if len(r.rest) == 0 || r.ctx.Err() != nil {
		return 0, 0, io.EOF
	}
	c, size := utf8.DecodeRune(r.rest)
	r.rest = r.rest[size:]
	return c, size, nil
}
