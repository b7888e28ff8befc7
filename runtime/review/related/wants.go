package related

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/review/outline"
)

// These bound the work for a very large change. Uses have the first claim.
const (
	maxWants = 4000
	// maxEditedLines is how many of one file's are searched for the names that they drop.
	maxEditedLines = 2000
)

// A Change is what a reviewer is sent of one file.
type Change struct {
	// The hunks lead to the text.
	Path, Text string
	Hunks      []git.Hunk
	// OldPath, unless empty, is one that the file no longer has.
	OldPath string
	// IsPlan marks prose that is to be checked against the code which it names.
	IsPlan bool

	place place
}

func (c Change) adds(line int) bool {
	return slices.ContainsFunc(c.Hunks, func(hunk git.Hunk) bool {
		i, _ := slices.BinarySearchFunc(hunk.Lines, line+1, func(l git.Line, next int) int { return l.New - next })
		return i > 0 && hunk.Lines[i-1].New == line && hunk.Lines[i-1].Kind == git.Added
	})
}

// A want is a name that one changed file gives a reason to look for.
type want struct {
	reason reason
	// qualifier is what stands before the name in a call, such as a package.
	name, qualifier string
	from            place
	// isImported means that the file also has the name where it does not call it.
	isImported bool
	// found are the nearest of count.
	found []Excerpt
	count int
}

type reason int

// The reasons are in order of how much they matter.
const (
	removed reason = iota
	unimported
	moved
	resigned
	called
)

// String says what has become of a name that has uses.
func (r reason) String() string {
	return [...]string{
		removed: "which the change removes or renames", unimported: "which is no longer imported",
		moved: "a file that the change moves or deletes", resigned: "whose signature changes", called: "",
	}[r]
}

// NewSearch returns the search for a change's names.
func NewSearch(changes []Change) *Search {
	s := &Search{byName: map[string][]*want{}, languages: map[outline.Language]bool{}, changes: map[string]Change{}}
	for _, c := range changes {
		c.place = placeOf(c.Path)
		if s.changes[c.Path] = c; c.place.language != "" && len(s.wants) < maxWants {
			s.wantUses(c)
		}
	}
	for _, c := range changes {
		if len(s.wants) < maxWants {
			s.wantDefinitions(s.changes[c.Path])
		}
	}
	slices.SortStableFunc(s.wants, func(a, b *want) int { return cmp.Compare(a.reason, b.reason) })
	return s
}

func (s *Search) add(w want) {
	const shortest = 3
	isKnown := slices.ContainsFunc(s.byName[w.name], func(other *want) bool {
		return other.from.path == w.from.path && (other.reason == called) == (w.reason == called) && (other.reason == moved) == (w.reason == moved) && other.isLocal() == w.isLocal()
	})
	if len(w.name) < shortest && w.reason == called || w.name == "" || isKnown || len(s.wants) == maxWants {
		return
	}
	s.wants, s.byName[w.name] = append(s.wants, &w), append(s.byName[w.name], &w)
	s.lengths[w.name[0]] |= lengthBit(w.name)
	s.languages[w.from.language] = true
	s.languages[""] = s.languages[""] || (w.reason == removed || w.reason == resigned) && isDistinctive(w.name) && !w.isLocal()
}

// isDistinctive reports whether a name could not be a plain word.
func isDistinctive(name string) bool {
	return strings.Contains(strings.Trim(name, "_"), "_") || strings.ContainsFunc(name[1:], unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
}

// isLocal reports whether the name means something only in its own folder.
func (w *want) isLocal() bool {
	return w.from.language == outline.Go && (!unicode.IsUpper(rune(w.name[0])) || w.reason == called && w.qualifier == "")
}

// reaches reports whether the name could mean the same in another file. Docs, configs and
// templates use names too, but a changelog is right to keep old ones.
func (w *want) reaches(file place) bool {
	switch {
	case w.reason == unimported:
		return file.path == w.from.path
	case w.isLocal():
		return file.language == w.from.language && file.isBeside(w.from)
	case file.language == w.from.language || w.from.language == "":
		return true
	}
	return w.reason != called && isDistinctive(w.name) && !startsWith(strings.ToUpper(file.topic), "CHANGE", "HISTORY", "NEWS")
}

// isNamed reports whether a call names a file, or its folder, as where the function is.
func (w *want) isNamed(file place) bool {
	return w.qualifier != "" && (strings.EqualFold(w.qualifier, file.topic) || w.qualifier == file.folders[len(file.folders)-1])
}

// best returns what is worth sending, with the reason. Of many namesakes, that is only a
// definition which stands out.
func (w *want) best() []Excerpt {
	found, why := slices.Clone(w.found), "defines "+w.name
	switch {
	case w.reason != called:
		why = "uses " + w.name + ", " + w.reason.String()
		if w.count > common || w.reason == unimported {
			found = found[:min(len(found), fewUses)]
		}
		if w.count > len(found) {
			why += fmt.Sprintf("; one of %d such lines", w.count)
		}
	case w.count > 1 && found[0].nearness > found[1].nearness && (w.count == 2 || found[0].nearness&(sameFolder|named) != 0):
		found = found[:1]
	case w.count > 2:
		return nil
	}
	for i := range found {
		found[i].Why = why
	}
	return found
}
