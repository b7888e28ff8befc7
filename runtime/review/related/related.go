// Package related finds the code that a reviewer would otherwise have to ask for: the uses of
// what a change removes or gives a new signature, and the definitions of what it calls.
//
// [NewSearch] takes the names from the change. The project's files are then given to
// [Search.Visit], in one pass and with no index, and [Search.Excerpts] returns the best of
// what was found. Names are matched as words, so a namesake can be among them. The nearest
// come first.
package related

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"openprogram.internal/runtime/review/outline"
	"openprogram.internal/runtime/tool"
)

const (
	// So many uses of a name are kept, or only a few if it has more than is common.
	maxUses, fewUses, common = 12, 3, 30
	// A longer definition is cut to half as many lines.
	maxDefinitionLines = 50
	maxLineLength      = 240
)

// A Search looks for the code that is related to a change. Several files may be visited at
// once, and in any order.
type Search struct {
	// IsCutShort is to be set if not every file was visited.
	IsCutShort bool

	wants  []*want
	byName map[string][]*want
	// lengths has a bit for the length of each name, by its first byte. That spares most
	// words a look in byName.
	lengths [256]uint64
	// languages are those in which something is wanted. The zero one stands for all.
	languages map[outline.Language]bool
	changes   map[string]Change

	// mu guards what the wants have found.
	mu sync.Mutex
}

// An Excerpt is some lines of a file.
type Excerpt struct {
	Path, Name string
	// Why says what it has to do with the change, and Heading what the lines are in.
	Why, Heading string
	// Line is the one that has the name, and First the number of the first of Lines.
	Line, First int
	Lines       []string

	nearness int
}

// IsEmpty reports whether there is nothing to look for.
func (s *Search) IsEmpty() bool { return len(s.wants) == 0 }

// Wants reports whether a file is worth a visit.
func (s *Search) Wants(path string) bool {
	return s.languages[""] || s.languages[outline.LanguageOf(path)]
}

// Visit looks in one file, as the change leaves it.
func (s *Search) Visit(path, text string) {
	v := visit{Search: s, place: placeOf(path), text: text, line: 1}
	for offset, word := range outline.Words(text) {
		if s.lengths[word[0]]&lengthBit(word) != 0 {
			if wants := s.byName[word]; wants != nil {
				v.meet(offset, wants)
			}
		}
	}
}

func lengthBit(word string) uint64 { return 1 << (len(word) % 64) }

// A place is a file's path, with what follows from that.
type place struct {
	path, topic string
	folders     []string
	language    outline.Language
	kind        outline.Kind
}

func placeOf(file string) place {
	return place{file, outline.Topic(file), strings.Split(path.Dir(file), "/"), outline.LanguageOf(file), outline.KindOf(file)}
}

func (p place) isBeside(other place) bool { return slices.Equal(p.folders, other.folders) }

// A visit is a pass over one file, which is outlined only once something is to be kept of it.
type visit struct {
	*Search
	place
	text string
	code outline.File
	// line is the number of the one that runs from start to end.
	line, start, end int
	// met are the names that it has been found to have.
	met []string
}

// meet takes a name that some want, at an offset.
func (v *visit) meet(offset int, wants []*want) {
	if offset >= v.end {
		v.line += strings.Count(v.text[v.start:offset], "\n")
		v.start, v.met = strings.LastIndexByte(v.text[:offset], '\n')+1, nil
		rest, _, _ := strings.Cut(v.text[offset:], "\n")
		v.end = offset + len(rest)
	}
	line, name := v.text[v.start:v.end], wants[0].name
	if slices.Contains(v.met, name) {
		return
	}
	v.met = append(v.met, name)
	d, isDefinition := v.definition(name, v.text[v.start:offset], line)
	for _, w := range wants {
		switch {
		case w.reason == called && !isDefinition:
			return // Those that want uses came first.
		case !w.reaches(v.place):
		case w.reason == called && v.mayBeMeant(w):
			if d.Len() > maxDefinitionLines {
				d.First = max(d.First, d.Head.First-maxDefinitionLines/5)
				d.Last = min(d.Last, d.Head.First+maxDefinitionLines/2)
			}
			v.keep(w, d.Span)
		case w.reason == called:
		case offset-v.start >= maxLineLength: // An excerpt would not show it.
			v.mu.Lock()
			w.count++
			v.mu.Unlock()
		case outline.IsComment(line) && !isDistinctive(name):
		case w.reason == unimported && (isImport(line) || strings.HasSuffix(v.text[:offset], ".")):
		case w.reason == moved && !namesModule(line):
		case (w.reason == resigned || w.reason == moved) && v.changes[v.path].adds(v.line): // The author has seen to it.
		default:
			v.keep(w, outline.Span{First: v.line - 2, Last: v.line + 2})
		}
	}
}

// definition tries what is cheap first, since most lines only use the name.
func (v *visit) definition(name, before, line string) (outline.Definition, bool) {
	if len(line) > 4*maxLineLength {
		return outline.Definition{}, false
	}
	isMember := strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "exports.") && !strings.HasSuffix(before, "prototype.")
	if isMember || strings.Contains(before, "=") || v.language.Defined(line) != name {
		return outline.Definition{}, false
	}
	d, ok := v.outlined().At(v.line)
	return d, ok && !d.IsPrototype && !isLocal(v.code, v.line)
}

// mayBeMeant reports whether a call could be of the definition on this line. A plain word
// has many namesakes, so the call must have the form that the definition asks for.
func (v *visit) mayBeMeant(w *want) bool {
	isMethod := outline.Indent(v.code.Line(v.line)) > 0 || strings.HasPrefix(v.code.Line(v.line), "func (")
	switch {
	case isDistinctive(w.name), v.language == outline.Java, v.language == outline.C, w.from.language == "":
		return true
	case w.qualifier != "":
		return isMethod || w.isNamed(v.place)
	}
	return v.path == w.from.path && (!isMethod || v.language == outline.Rust) || !isMethod && (v.language == outline.Go || w.isImported)
}

func (v *visit) outlined() outline.File {
	if v.code.Lines == nil {
		v.code = outline.New(v.path, v.text)
	}
	return v.code
}

// keep adds the current line to what a want has found, if it is among the nearest.
func (v *visit) keep(w *want, span outline.Span) {
	e := Excerpt{Path: v.path, Name: w.name, Line: v.line, First: max(span.First, 1), nearness: v.nearness(w)}
	v.mu.Lock()
	defer v.mu.Unlock()
	w.count++
	i, _ := slices.BinarySearchFunc(w.found, e, func(a, b Excerpt) int {
		return cmp.Or(b.nearness-a.nearness, strings.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	most := maxUses
	if w.reason == called {
		most = 2
	}
	if i >= most {
		return
	}
	code := v.outlined()
	for _, line := range code.Lines[e.First-1 : min(span.Last, len(code.Lines))] {
		e.Lines = append(e.Lines, strings.Clone(tool.Clip(line, maxLineLength))) // The file's text is not held on to.
	}
	e.Heading = code.Heading(e.First)
	w.found = slices.Insert(w.found[:min(len(w.found), most-1)], i, e)
}

// These are the bits of a nearness. Each outweighs those before it, and any number of
// folders in common.
const (
	untouched = 1 << (8 + iota)
	sameFile
	sameFolder
	named
	inSource
	inCode
	sameLanguage
)

// nearness is higher the likelier it is that a name in this file is the one that is meant,
// and matters. A use is likelier to have been forgotten in a file that was not touched.
func (v *visit) nearness(w *want) (n int) {
	here, there := v.folders, w.from.folders
	for n < min(len(here), len(there), untouched-1) && here[n] == there[n] {
		n++
	}
	set := func(bit int, holds bool) {
		if holds {
			n |= bit
		}
	}
	_, isChanged := v.changes[v.path]
	set(untouched, w.reason != called && !isChanged)
	set(sameFile, w.reason == called && v.path == w.from.path)
	set(sameFolder, w.reason == called && v.isBeside(w.from))
	set(named, w.isNamed(v.place) || w.reason == called && w.qualifier != "" && v.isMemberOf(w.qualifier))
	set(inSource, v.kind == outline.Source)
	set(inCode, !outline.IsComment(v.text[v.start:v.end]))
	set(sameLanguage, v.language == w.from.language)
	return n
}

func (v *visit) isMemberOf(name string) bool {
	if v.language == outline.Go { // Its methods stand at the margin.
		return false
	}
	for _, word := range outline.Words(v.code.Heading(v.line)) {
		if strings.EqualFold(word, name) {
			return true
		}
	}
	return false
}

// Excerpts returns what was found for some of the changed files, the most useful first: the
// uses, with the nearest of each name before the next of any, and then the definitions. It
// also returns the names of which these are all the uses.
func (s *Search) Excerpts(isFor func(path string) bool) (excerpts []Excerpt, exhausted []string) {
	var (
		uses        [maxUses][]Excerpt
		definitions []Excerpt
	)
	for _, w := range s.wants {
		if !isFor(w.from.path) {
			continue
		} else if w.reason == called {
			definitions = append(definitions, w.best()...)
			continue
		}
		best := w.best()
		for i, e := range best {
			uses[i] = append(uses[i], e)
		}
		if w.count == len(best) && w.reason != moved && !s.IsCutShort {
			exhausted = append(exhausted, w.name)
		}
	}
	return append(slices.Concat(uses[:]...), definitions...), exhausted
}
