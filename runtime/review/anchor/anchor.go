// Package anchor ties a finding to the code that it quotes.
//
// [Find] looks for a reviewer's quote in a file, and returns its place with a few
// lines around it. [Follow] finds that place again after the file has been edited,
// or says that its code is gone. White space never counts, since models do not
// copy it faithfully.
package anchor

import (
	"cmp"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const (
	// excerptContext is the number of lines that are kept on each side of a quote.
	excerptContext = 3
	maxExcerptLine = 240 // bytes
)

// A File is one version of a file, with the hunks that lead to it from the base.
type File struct {
	path  string
	hunks []git.Hunk
	text
	// byText has the indexes of the lines, by what an excerpt would have of them.
	byText map[string][]int
}

// NewFile indexes a file, for any number of quotes.
func NewFile(path, content string, hunks []git.Hunk) File {
	var lines []git.Line
	byText := map[string][]int{}
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line, "\n")
		clipped := squeeze(tool.Clip(line, maxExcerptLine))
		byText[clipped] = append(byText[clipped], len(lines))
		lines = append(lines, git.Line{Kind: git.Kept, New: len(lines) + 1, Text: line})
	}
	return File{path, hunks, newText(lines), byText}
}

// Find looks for a quote in the file, and among the lines that the change or the
// hunks that were sent remove. Of several places it takes the nearest to line.
func Find(f File, quote string, line int, sent []git.Hunk) (sessions.Place, bool) {
	current, removed := f.matches(quote), removedMatches(f.hunks, quote)
	found := slices.Concat(current, removed, removedMatches(sent, quote))
	if len(found) == 0 {
		return sessions.Place{}, false
	}
	away := func(m match) int {
		first := f.lineOf(m)
		return max(first-line, line-(first+m.last-m.first), 0)
	}
	p := f.place(nearest(found, away), quote, len(current) > 1)
	if p.Removed && len(removed) == 0 {
		p.Transient, p.Repeated = true, len(current) > 0
	}
	return p, true
}

// Follow finds a place again in a later version of its file. If the quoted code
// has changed, the place is stale: it keeps its excerpt, and its line is where
// the lines around it now are.
func Follow(f File, p sessions.Place) (moved sessions.Place, stale bool) {
	if p.Removed {
		return f.followRemoved(p)
	}
	moved, stale = p, true
	found := f.matches(p.Quote)
	line := f.align(p, found)
	// A line that comes or goes beside a repeated quote can make its excerpt fit one line off.
	away := func(m match) int { return distance(m.first+1, line) }
	if near := slices.DeleteFunc(slices.Clone(found), func(m match) bool { return away(m) > 1 }); len(near) > 0 {
		switch now := f.place(nearest(near, away), p.Quote, len(found) > 1); {
		case p.Repeated && !keepsNeighbours(p, now): // The code is gone, and this is its twin.
			line = min(p.Line, len(f.lines))
		case SameCode(now, p): // The quote alone will not do: "= 80" is still there in "= 8080".
			moved, stale, line = now, false, now.Line
		}
	}
	moved.Path, moved.Line, moved.First, moved.Last = f.path, line, p.First+line-p.Line, p.Last+line-p.Line
	return moved, stale
}

// FollowClosely is [Follow] for a file that may never have had the place, and so must have
// most of the lines around it too.
func FollowClosely(f File, p sessions.Place) (moved sessions.Place, found bool) {
	p.Repeated = true
	moved, stale := Follow(f, p)
	return moved, !stale
}

// followRemoved is [Follow] for removed code, which is stale once it is back.
func (f File) followRemoved(p sessions.Place) (moved sessions.Place, stale bool) {
	if found := removedMatches(f.hunks, p.Quote); len(found) > 0 && !p.Transient {
		moved = f.place(nearest(found, func(m match) int { return distance(m.lines[m.first].Old, p.First) }), p.Quote, false)
		moved.Last = max(moved.Last, moved.First+p.Last-p.First)
		return moved, false
	}
	p.Path = f.path
	back := f.matches(p.Quote)
	if len(back) == 0 || p.Transient && p.Repeated { // It is still removed, though no hunk shows that.
		return p, false
	}
	p.Line = f.lineOf(nearest(back, func(m match) int { return distance(f.lineOf(m), p.Line) }))
	return p, true
}

// align returns the line at which the place's excerpt best fits the lines. The
// quote alone decides, unless the file had it more than once: a fixed "return
// nil" must not be taken to have moved to the next one.
func (f File) align(p sessions.Place, found []match) int {
	scores := make([]int, len(f.lines))
	quoteAt := slices.IndexFunc(p.Excerpt, func(line sessions.CodeLine) bool { return line.Quoted })
	for offset, line := range p.Excerpt {
		text := squeeze(line.Text)
		for _, i := range f.byText[text] {
			if start := i - offset + quoteAt; text != "" && 0 <= start && start < len(scores) {
				scores[start] += 2
			}
		}
	}
	for _, m := range found {
		if scores[m.first]++; !p.Repeated {
			scores[m.first] += 2 * len(p.Excerpt)
		}
	}
	best := 0
	for i, score := range scores {
		if score > scores[best] || score == scores[best] && distance(i+1, p.Line) < distance(best+1, p.Line) {
			best = i
		}
	}
	return best + 1
}

// SameCode reports whether two places quote the same lines, wherever they are.
func SameCode(a, b sessions.Place) bool { return quotedLines(a) == quotedLines(b) }

// Alike reports whether two places also have most of the lines around them in common.
func Alike(a, b sessions.Place) bool { return SameCode(a, b) && keepsNeighbours(a, b) }

// SameQuote reports whether two quotes are of the same text.
func SameQuote(a, b string) bool { return squeeze(a) == squeeze(b) }

// Around returns the lines that a file has at a place and near it, as one word.
func Around(f File, p sessions.Place) string {
	endOf := func(line int) int {
		if line = min(line, len(f.ends)); line < 1 {
			return 0
		}
		return f.ends[line-1]
	}
	return f.squeezed[endOf(p.Line-1-excerptContext):endOf(p.EndLine()+excerptContext)]
}

func quotedLines(p sessions.Place) string {
	var text strings.Builder
	for _, line := range p.Excerpt {
		if line.Quoted {
			text.WriteString(squeeze(line.Text))
		}
	}
	return text.String()
}

// keepsNeighbours reports whether at least half of the lines that were around a
// quote are around it now.
func keepsNeighbours(was, now sessions.Place) bool {
	kept, all := 0, 0
	for _, line := range was.Excerpt {
		text := squeeze(line.Text)
		if line.Quoted || text == "" {
			continue
		}
		all++
		if slices.ContainsFunc(now.Excerpt, func(line sessions.CodeLine) bool { return squeeze(line.Text) == text }) {
			kept++
		}
	}
	return 2*kept >= all
}

// Overlap reports whether two places share a line. Removed code counts as
// being on the line that has taken its place.
func Overlap(a, b sessions.Place) bool {
	switch {
	case a.Path != b.Path:
		return false
	case a.Removed == b.Removed:
		return a.First <= b.Last && b.First <= a.Last
	case a.Removed:
		return b.First <= a.Line && a.Line <= b.Last
	}
	return Overlap(b, a)
}

// A match is a run of lines, from first to last, that holds a quote.
type match struct {
	lines       []git.Line
	first, last int
}

// A text is some lines, and the same without white space, with where each ends in that.
type text struct {
	lines    []git.Line
	squeezed string
	ends     []int
}

func newText(lines []git.Line) text {
	var all strings.Builder
	ends := make([]int, len(lines))
	for i, line := range lines {
		all.WriteString(squeeze(line.Text))
		ends[i] = all.Len()
	}
	return text{lines, all.String(), ends}
}

// matches returns each run of lines that holds the quote, white space aside.
func (t text) matches(quote string) (found []match) {
	lineAt := func(offset int) int {
		i, _ := slices.BinarySearch(t.ends, offset+1)
		return i
	}
	for from, quote := 0, squeeze(quote); quote != ""; {
		i := strings.Index(t.squeezed[from:], quote)
		if i < 0 {
			break
		}
		m := match{t.lines, lineAt(from + i), lineAt(from + i + len(quote) - 1)}
		found, from = append(found, m), t.ends[m.first]
	}
	return found
}

// removedMatches returns the matches on the old side of hunks that take in a
// removed line.
func removedMatches(hunks []git.Hunk, quote string) (found []match) {
	for _, hunk := range hunks {
		old := slices.DeleteFunc(slices.Clone(hunk.Lines), func(line git.Line) bool { return line.Kind == git.Added })
		found = append(found, slices.DeleteFunc(newText(old).matches(quote), func(m match) bool { return !m.isRemoved() })...)
	}
	return found
}

func (m match) isRemoved() bool {
	return slices.ContainsFunc(m.lines[m.first:m.last+1], func(line git.Line) bool { return line.Kind == git.Removed })
}

func nearest(found []match, away func(match) int) match {
	return slices.MinFunc(found, func(a, b match) int { return cmp.Compare(away(a), away(b)) })
}

// lineOf is the line at which an editor should open a match.
func (f File) lineOf(m match) int {
	if len(f.lines) == 0 {
		return m.lines[m.first].Old
	}
	return m.lines[m.first].New
}

func (f File) place(m match, quote string, repeated bool) sessions.Place {
	first, last := m.lines[m.first], m.lines[m.last]
	p := sessions.Place{Path: f.path, Line: f.lineOf(m), Quote: quote, First: first.New, Last: last.New, Repeated: repeated}
	if m.isRemoved() {
		p.Removed, p.First, p.Last = true, first.Old, last.Old
		if end := len(f.lines); end > 0 {
			p.Line = min(p.Line, end)
		}
	}
	p.Outside = !p.Removed && !f.adds(p.First, p.Last)
	for i := max(m.first-excerptContext, 0); i < min(m.last+1+excerptContext, len(m.lines)); i++ {
		line := sessions.CodeLine{Text: tool.Clip(m.lines[i].Text, maxExcerptLine), Quoted: m.first <= i && i <= m.last}
		if m.lines[i].Kind != git.Removed {
			line.Number = m.lines[i].New
		}
		p.Excerpt = append(p.Excerpt, line)
	}
	return p
}

// adds reports whether the hunks add any of the lines from first to last.
func (f File) adds(first, last int) bool {
	return slices.ContainsFunc(f.hunks, func(hunk git.Hunk) bool {
		return slices.ContainsFunc(hunk.Lines, func(line git.Line) bool {
			return line.Kind == git.Added && first <= line.New && line.New <= last
		})
	})
}

// squeeze removes all white space.
func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

func distance(a, b int) int { return max(a-b, b-a) }
