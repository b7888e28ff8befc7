// Package outline finds the definitions in source code, with no parser.
//
// A few patterns for each language say which lines start a definition, and indentation says
// where it ends. That is right for code as formatters leave it. Elsewhere it finds less,
// and a reviewer is then sent plain context.
//
// Start with [New]. [File.Around] gives the definitions that a line is in, and [File.At] the
// one that starts on it. Lines are numbered from 1.
package outline

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"openprogram.internal/runtime/internal/notebook"
)

// These bound the work for one line.
const (
	maxLineLength = 400
	maxHeadLines  = 30
	maxBodyLines  = 3000
	// So many lines at the margin that define nothing may be in a function's long string.
	maxStrays = 12
)

// A File is one version of a source file.
type File struct {
	Lines []string

	grammar    *grammar // nil for an unknown language
	isNotebook bool
}

// New takes the language from the path.
func New(path, text string) File {
	f := File{grammar: grammars()[LanguageOf(path)], isNotebook: notebook.Is(path)}
	if text != "" {
		f.Lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	return f
}

// A Span is the lines from First to Last.
type Span struct{ First, Last int }

// Has reports whether a line is in the span.
func (s Span) Has(line int) bool { return s.First <= line && line <= s.Last }

// Len counts the lines.
func (s Span) Len() int { return s.Last - s.First + 1 }

// A Definition is that of a function, a type or a value. A notebook's cells count as
// functions with no name.
type Definition struct {
	Name string
	// Span has the comment above it too. Head runs from the name to the body.
	Span
	Head Span
	// IsFunction is set for a prototype too, which IsPrototype.
	IsFunction, IsPrototype bool
}

// Line returns "" for one that the file does not have.
func (f File) Line(n int) string {
	if n < 1 || n > len(f.Lines) {
		return ""
	}
	return f.Lines[n-1]
}

func (f File) trimmed(n int) string { return strings.TrimSpace(f.Line(n)) }

// Indent is the width of a line's indentation, with four columns to a tab.
func Indent(line string) int {
	margin := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return len(margin) + 3*strings.Count(margin, "\t")
}

// IsComment reports whether a line is no more than that.
func IsComment(line string) bool {
	return startsWith(strings.TrimSpace(line)+" ", "//", "/*", "* ", "*/", "# ")
}

func startsWith(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// Defined returns the name that a line may define, judged without the lines around it.
func (l Language) Defined(line string) string {
	d, _ := grammars()[l].match(line)
	return d.Name
}

func (g *grammar) match(line string) (d Definition, form form) {
	if line = strings.TrimSpace(line); g == nil || len(line) > maxLineLength || isStatement(firstWord(line)) {
		return d, noDefinition
	}
	if name, ok := nameIn(g.function, line); ok {
		return Definition{Name: name, IsFunction: true}, plain
	}
	if name, ok := nameIn(g.other, line); ok {
		return Definition{Name: name}, plain
	}
	switch m := g.callLike.FindStringSubmatch(line); {
	case m == nil || isStatement(m[2]):
		return d, noDefinition
	case m[1] == "":
		return Definition{Name: m[2], IsFunction: true}, needsBody
	default:
		return Definition{Name: m[2], IsFunction: true}, typed
	}
}

// A form is how sure a line alone is to start a definition.
type form int

const (
	noDefinition form = iota
	plain
	// needsBody is a call unless a body follows, and typed is then a prototype.
	needsBody
	typed
)

func nameIn(pattern *regexp.Regexp, line string) (name string, ok bool) {
	groups := pattern.FindStringSubmatch(line)
	if groups == nil {
		return "", false
	}
	return strings.Join(groups[1:], ""), true
}

func firstWord(line string) string {
	return line[:len(line)-len(strings.TrimLeftFunc(line, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }))]
}

// At returns the definition that starts on a line.
func (f File) At(n int) (Definition, bool) {
	d, form := f.grammar.match(f.Line(n))
	if form == noDefinition {
		return d, false
	}
	end, hasBody := f.head(n, d.Name)
	if !d.IsFunction {
		end = n
	}
	d.Head, d.IsPrototype = Span{n, end}, form == typed && !hasBody
	if form == needsBody && !hasBody {
		return d, false
	}
	d.Span = Span{f.start(n), f.end(d.Head)}
	return d, true
}

// Member returns the field or constant that a line would declare, outside any function.
func (f File) Member(n int) string {
	line := f.trimmed(n)
	if f.grammar == nil || len(line) > maxLineLength || IsComment(line) || isStatement(firstWord(line)) {
		return ""
	}
	if _, form := f.grammar.match(line); form == plain {
		return ""
	}
	name, _ := nameIn(f.grammar.member, line)
	return name
}

// head returns the last line of the signature that starts on line n, and whether a brace follows it.
func (f File) head(n int, name string) (end int, hasBody bool) {
	depth := 0
	for at := n; at < n+maxHeadLines; at++ {
		line := f.trimmed(at)
		if at == n {
			line = line[strings.Index(line, ") "+name)+1:] // The parentheses of Go's receiver come first.
		}
		if end > 0 && depth == 0 && (f.grammar == grammars()[Python] || !startsWith(line, "{", "where") && Indent(f.Line(at)) <= Indent(f.Line(n))) {
			break
		}
		for _, c := range line[:min(len(line), maxLineLength)] {
			switch {
			case c == '(':
				depth++
			case c == ')':
				if depth--; depth == 0 {
					end = at
				}
			case depth == 0 && c == '{':
				return at, true
			case depth == 0 && c == ';':
				return max(end, n), false
			}
		}
		if depth == 0 && end == 0 {
			break
		}
	}
	return max(end, n), false
}

// start goes up past a comment, decorators, and a type that has a line of its own.
func (f File) start(n int) int {
	first := n
	for ; n-first < maxHeadLines; first-- {
		above := f.trimmed(first - 1)
		isLead := IsComment(above) || startsWith(above, "@", "#[") || f.grammar == grammars()[C] && !strings.ContainsAny(above, "{};:#")
		if above == "" || !isLead {
			break
		}
	}
	return first
}

// end returns the last line that is indented under a head, or closes it.
func (f File) end(head Span) int {
	indent, last, inString := Indent(f.Line(head.First)), head.Last, false
	for n := last + 1; n <= min(len(f.Lines), head.First+maxBodyLines); n++ {
		line := f.trimmed(n)
		switch depth := Indent(f.Line(n)); {
		case line == "":
		case inString || depth > indent || startsWith(line, "{", "where"):
			last = n
		case depth == indent && startsWith(line, "}", ")", "]", ">"):
			if last = n; !strings.ContainsAny(line[len(line)-1:], "{(") {
				return last
			}
		case !isAside(line):
			return last
		}
		if f.grammar.quote != "" && !IsComment(line) && strings.Count(line, f.grammar.quote)%2 == 1 {
			inString = !inString
		}
	}
	return last
}

// isAside reports whether a line's indentation says nothing of what it is in: it is
// blank, a comment, a directive or a label.
func isAside(line string) bool {
	return line == "" || line[0] == '#' || IsComment(line) || line == firstWord(line)+":" && !isStatement(firstWord(line))
}

// Around returns the definitions that a line is in, the outermost first.
func (f File) Around(line int) (around []Definition) {
	if line < 1 || line > len(f.Lines) {
		return nil
	} else if f.isNotebook {
		return f.cellAround(line)
	}
	n := line
	for n < line+maxHeadLines && (isAside(f.trimmed(n)) || strings.HasPrefix(f.trimmed(n), "@")) {
		n++
	}
	if d, ok := f.At(n + 1); ok && d.Has(line) { // The line is its type.
		n++
	}
	for bound, strays := Indent(f.Line(n))+1, 0; f.grammar != nil && bound > 0 && n > max(line-maxBodyLines, 0); n-- {
		depth := Indent(f.Line(n))
		if depth >= bound || isAside(f.trimmed(n)) || startsWith(f.trimmed(n), "{", "}", ")", "]", ">", "where") {
			continue
		}
		d, ok := f.At(n)
		if ok && d.Has(line) {
			around = append(around, d)
		}
		if ok || depth > 0 || n >= line || strays == maxStrays {
			bound = depth
		} else {
			strays++
		}
	}
	slices.Reverse(around)
	return around
}

func (f File) cellAround(line int) []Definition {
	startsCell := func(n int) bool { return strings.HasPrefix(f.trimmed(n), `"cell_type"`) }
	cell := Span{line, line}
	for cell.First > max(line-maxBodyLines, 1) && !startsCell(cell.First) {
		cell.First--
	}
	for cell.Last < min(line+maxBodyLines, len(f.Lines)) && !startsCell(cell.Last+1) && f.trimmed(cell.Last+1) != "" {
		cell.Last++
	}
	return []Definition{{Span: cell, Head: Span{cell.First, cell.First}, IsFunction: true}}
}

// Heading names the definitions that began before a line, and go on in it.
func (f File) Heading(line int) string {
	const longest = 120
	var heads []string
	for _, d := range f.Around(line) {
		if head := []rune(f.trimmed(d.Head.First)); d.Head.First < line {
			heads = append(heads, string(head[:min(len(head), longest)]))
		}
	}
	return strings.Join(heads, " … ")
}

// Words yields the identifiers in a text, each with its offset.
func Words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for end := 0; end < len(text); end++ {
			start := end
			for end < len(text) && isInWord(text[end]) {
				end++
			}
			if end > start && !yield(start, text[start:end]) {
				return
			}
		}
	}
}

// isInWord looks a byte up in a set of bits, since every byte of a project passes through it.
func isInWord(c byte) bool {
	const digits, letters = 0x3ff << '0', 0x3ffffff<<('A'-64) | 1<<('_'-64) | 0x3ffffff<<('a'-64)
	return [4]uint64{digits, letters}[c/64]>>(c%64)&1 != 0
}
