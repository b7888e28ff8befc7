package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/notebook"
	"openprogram.internal/runtime/review/outline"
	"openprogram.internal/runtime/tool"
)

const (
	// maxFunctionLines is the size of the largest function that is sent whole. In a larger
	// one, an edit has a sixth as many lines on each side.
	maxFunctionLines = 150
	// So much is sent of a deleted file.
	deletedLines, deletedWidth = 10, 200
)

// A patch is what a reviewer is sent of one file.
type patch struct {
	file *file
	// starts are the digests of texts that the reviewer has finished. If since is one of
	// them, the hunks start from that text, and not from the base.
	starts []string
	since  string
	hunks  []git.Hunk
	moves  map[lineID]move
	// isWhole means that the file is reviewed as it stands, and not as a change.
	isWhole bool

	// lines are as they are sent, or as many as fit in one part. They show the spans of the
	// new text, which isWide if they take in whole functions.
	lines  []string
	spans  []outline.Span
	isWide bool
	// continues means that another part has the next lines.
	continues bool
}

// isPlan reports whether the file is prose that is to be checked against the code.
func (p patch) isPlan() bool { return p.isWhole && outline.KindOf(p.file.Path) == outline.Prose }

// header starts with a mark that no line does, so no code can pass for it.
func (p patch) header() string {
	f := p.file
	facts := []string{string(f.Status)}
	if f.Status == checkout.Renamed {
		facts[0] += " from " + f.OldShown
	} else if p.isWhole {
		facts[0] = "as it stands"
	}
	if p.since != "" {
		facts = append(facts, "only what differs from the last round")
	}
	if notebook.Is(f.Path) {
		facts = append(facts, "without its outputs")
	}
	if f.NotUTF8 {
		facts = append(facts, "not UTF-8, so letters beyond ASCII may be shown wrongly")
	}
	return fmt.Sprintf("\n=== %s (%s)\n", f.Shown, strings.Join(slices.Concat(facts, f.Notes, f.Remarks), "; "))
}

// edits returns the lines that were added or removed.
func (p patch) edits() []git.Line {
	return slices.DeleteFunc(git.Edits(p.hunks), func(line git.Line) bool { return p.isOutput(line.Text) })
}

// isOutput reports whether a line is one that a notebook's outputs were taken from.
func (p patch) isOutput(line string) bool { return line == "" && notebook.Is(p.file.Path) }

// laidOut returns the patch with its lines. Each has the number that shared_read gives it,
// so a removed one has none, unless the whole file is gone.
func (p patch) laidOut(wide bool) patch {
	code, edits := outline.New(p.file.Path, p.file.Texts.New), p.edits()
	p.lines, p.spans, p.isWide = nil, nil, wide
	if p.file.Texts.New == "" {
		shown, isDeleted := edits, p.file.Status == checkout.Deleted
		if isDeleted && len(edits) > 2*deletedLines {
			shown = edits[:deletedLines]
		}
		for _, line := range shown {
			if isDeleted && len(line.Text) > deletedWidth {
				line.Text = tool.Clip(line.Text, deletedWidth) + "…"
			}
			p.lines = append(p.lines, fmt.Sprintf("%4d - %s\n", line.Old, line.Text))
		}
		if len(shown) < len(edits) {
			p.lines = append(p.lines, fmt.Sprintf("[%d more lines are deleted with it.]\n", len(edits)-len(shown)))
		}
		return p
	}

	if p.spans = spansOf(edits, code, wide); wide && p.isPlan() { // One step of a plan bears on all the others.
		p.spans = []outline.Span{{First: 1, Last: len(code.Lines)}}
	}
	for _, span := range p.spans {
		p.lines = append(p.lines, strings.TrimSpace("@@ "+p.heading(code, span))+"\n")
		for n := span.First; n <= span.Last+1; n++ {
			isAdded := false
			for ; len(edits) > 0 && edits[0].New == n; edits = edits[1:] {
				p.addEdit(edits[0])
				isAdded = edits[0].Kind == git.Added
			}
			if line := code.Line(n); !isAdded && n <= span.Last && !p.isOutput(line) {
				p.lines = append(p.lines, numbered(n, git.Kept, line))
			}
		}
	}
	return p
}

func numbered(number int, kind git.LineKind, text string) string {
	return fmt.Sprintf("%4d %c %s\n", number, kind, text)
}

func (p *patch) addEdit(line git.Line) {
	m := p.moves[idOf(line)]
	if m.note != "" {
		p.lines = append(p.lines, "["+m.note+"]\n")
	}
	switch {
	case m.isLeftOut:
	case line.Kind == git.Removed:
		p.lines = append(p.lines, "     - "+line.Text+"\n")
	case p.isWhole && p.since == "":
		p.lines = append(p.lines, numbered(line.New, git.Kept, line.Text))
	default:
		p.lines = append(p.lines, numbered(line.New, git.Added, line.Text))
	}
}

// heading falls back on git's guess for a language that has no outline.
func (p patch) heading(code outline.File, span outline.Span) string {
	i, _ := slices.BinarySearchFunc(p.hunks, span.First, func(h git.Hunk, first int) int { return h.Lines[0].New - first })
	if outline.LanguageOf(p.file.Path) == "" && !notebook.Is(p.file.Path) && i < len(p.hunks) {
		return p.hunks[i].Heading
	}
	return code.Heading(span.First)
}

// spansOf returns the lines to show for some edits, in order and apart from each other.
func spansOf(edits []git.Line, code outline.File, wide bool) (spans []outline.Span) {
	var all []outline.Span
	for i, edit := range edits {
		span, within := outline.Span{First: edit.New - contextLines, Last: edit.New + contextLines}, edit.New
		if edit.Kind == git.Removed {
			span.Last, within = span.Last-1, edit.New-1
		}
		all = append(all, span)
		// What lies between the ends of a run is shown anyway.
		isEnd := i == 0 || i == len(edits)-1 || edits[i-1].New < edit.New-1 || edits[i+1].New > edit.New+1
		if !wide || !isEnd {
			continue
		}
		functions := slices.DeleteFunc(code.Around(within), func(d outline.Definition) bool {
			return !d.IsFunction || edit.Kind == git.Removed && d.Last == within && outline.Indent(edit.Text) <= outline.Indent(code.Line(d.Head.First))
		})
		if i := slices.IndexFunc(functions, func(d outline.Definition) bool { return d.Len() <= maxFunctionLines }); i >= 0 {
			all = append(all, functions[i].Span)
		} else if len(functions) > 0 {
			const margin = maxFunctionLines / 6
			all = append(all, outline.Span{First: max(edit.New-margin, functions[0].First), Last: min(edit.New+margin, functions[0].Last)})
		}
	}
	slices.SortFunc(all, func(a, b outline.Span) int { return cmp.Compare(a.First, b.First) })
	for _, span := range all {
		span = outline.Span{First: max(span.First, 1), Last: min(span.Last, len(code.Lines))}
		if last := len(spans) - 1; last >= 0 && span.First <= spans[last].Last+1 {
			spans[last].Last = max(spans[last].Last, span.Last)
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

// layOut gives each patch its lines, and marks those that only moved.
func layOut(patches []patch, wide bool) {
	markMoves(patches)
	for i, p := range patches {
		patches[i] = p.laidOut(wide)
	}
}
