package review

import (
	"fmt"
	"strings"
	"unicode"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/review/outline"
)

// A lineID is a removed line's number in the old text, or an added one's in the new.
type lineID struct {
	kind   git.LineKind
	number int
}

func idOf(line git.Line) lineID {
	if line.Kind == git.Removed {
		return lineID{line.Kind, line.Old}
	}
	return lineID{line.Kind, line.New}
}

// A move is what is known of a line that was removed in one place and added in another. The
// first of a run has a note.
type move struct {
	note      string
	isLeftOut bool
}

// A run is some lines of a patch, from one on.
type run struct {
	patch *patch
	lines []git.Line
}

// markMoves pairs runs of added lines with removed ones that differ only by their indentation.
func markMoves(patches []patch) {
	const candidates = 8 // for each line, which bounds the work
	removed := map[string][]run{}
	eachLine := func(kind git.LineKind, visit func(text string, from run)) {
		for i := range patches {
			for _, hunk := range patches[i].hunks {
				for j, line := range hunk.Lines {
					if line.Kind == kind && letters(line.Text) > 0 {
						visit(strings.TrimLeft(line.Text, " \t"), run{&patches[i], hunk.Lines[j:]})
					}
				}
			}
		}
	}
	for i := range patches {
		patches[i].moves = map[lineID]move{}
	}
	eachLine(git.Removed, func(text string, from run) { removed[text] = append(removed[text], from) })
	eachLine(git.Added, func(text string, to run) {
		var best run
		for len(removed[text]) > 0 && removed[text][0].isMarked(0) {
			removed[text] = removed[text][1:]
		}
		for _, from := range removed[text][:min(len(removed[text]), candidates)] {
			if from.lines = from.lines[:from.common(to)]; len(from.lines) > len(best.lines) {
				best = from
			}
		}
		if to.lines = to.lines[:len(best.lines)]; len(best.lines) > 0 {
			markMove(best, to)
		}
	})
}

func (r run) isMarked(i int) bool {
	_, isMarked := r.patch.moves[idOf(r.lines[i])]
	return isMarked
}

// shift is how much further a line has been indented.
func shift(from, to git.Line) int { return outline.Indent(to.Text) - outline.Indent(from.Text) }

// common counts the removed lines that have been added again, each shifted as far as the first.
func (r run) common(to run) (n int) {
	for ; n < min(len(r.lines), len(to.lines)); n++ {
		was, is := r.lines[n], to.lines[n]
		text := strings.TrimLeft(was.Text, " \t")
		if was.Kind != git.Removed || is.Kind != git.Added || r.isMarked(n) || to.isMarked(n) ||
			text != strings.TrimLeft(is.Text, " \t") || text != "" && shift(was, is) != shift(r.lines[0], to.lines[0]) {
			break
		}
	}
	return n
}

func letters(text string) (n int) {
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			n++
		}
	}
	return n
}

// markMove passes over a likeness that may be chance. It leaves the removed lines out only if
// their own file has them, since each file's review has to stand without the others.
func markMove(from, to run) {
	const fewLines, fewLetters = 3, 20
	n, weight, isRespelt := len(to.lines), 0, false
	for i, line := range to.lines {
		weight += letters(line.Text)
		isRespelt = isRespelt || !strings.HasSuffix(line.Text, from.lines[i].Text) && !strings.HasSuffix(from.lines[i].Text, line.Text)
	}
	was, is := from.lines[0], to.lines[0]
	isSameFile := from.patch == to.patch
	isInPlace := isSameFile && was.Text != is.Text && was.New <= is.New && is.New-was.New <= contextLines
	if !isInPlace && (weight < fewLetters || !isSameFile && n < fewLines || isSameFile && was.New == is.New) {
		return
	}

	place := fmt.Sprintf("lines %d-%d", is.New, is.New+n-1)
	if n == 1 {
		place = fmt.Sprint("line ", is.New)
	}
	arrival, departure := "moved here", "moved to "+place
	if !isSameFile {
		arrival, departure = arrival+" from "+from.patch.file.Shown, departure+" of "+to.patch.file.Shown
	}
	indented := fmt.Sprintf("re-indented by %+d", shift(was, is))
	if isRespelt { // That can break a Makefile, so both sides are shown.
		indented = "re-indented between tabs and spaces"
	}
	if isInPlace {
		arrival, departure = indented, "are now "+place
	} else if was.Text != is.Text || isRespelt {
		arrival += ", and " + indented
	}
	isLeftOut := isSameFile && n > fewLines && !isRespelt
	for i := range n {
		from.patch.moves[idOf(from.lines[i])], to.patch.moves[idOf(to.lines[i])] = move{isLeftOut: isLeftOut}, move{}
	}
	to.patch.moves[idOf(is)] = move{note: fmt.Sprintf("Only %s: %s.", arrival, place)}
	if isLeftOut {
		from.patch.moves[idOf(was)] = move{fmt.Sprintf("%d lines from here %s.", n, departure), true}
	} else if !isSameFile {
		from.patch.moves[idOf(was)] = move{note: fmt.Sprintf("The next %d lines %s.", n, departure)}
	}
}
