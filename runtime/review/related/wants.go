package related

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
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
	reason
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
	resigned
	called
)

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
		return other.from.path == w.from.path && (other.reason == called) == (w.reason == called) && other.isLocal() == w.isLocal()
	})
	if len(w.name) < shortest && w.reason == called || w.name == "" || isKnown || len(s.wants) == maxWants {
		return
	}
	s.wants, s.byName[w.name] = append(s.wants, &w), append(s.byName[w.name], &w)
	s.lengths[w.name[0]] |= lengthBit(w.name)
	s.languages[w.from.language] = true
	s.languages[""] = s.languages[""] || w.reason != called && w.reason != unimported && isDistinctive(w.name) && !w.isLocal()
}

// wantUses takes the definitions whose heads a change edits, and the other names that it drops.
func (s *Search) wantUses(c Change) {
	before, after := outline.New(c.Path, git.Undo(c.Text, c.Hunks)), outline.New(c.Path, c.Text)
	if before.Lines == nil {
		return
	}
	var (
		edits  = git.Edits(c.Hunks)
		edited []outline.Definition    // as they were
		heads  = map[string][]string{} // those that the change adds, by name
	)
	for i, line := range edits {
		if i < maxEditedLines && (i == 0 || !follows(line, edits[i-1])) { // It may be a parameter.
			edited = append(edited, slices.DeleteFunc(before.Around(line.Old), func(d outline.Definition) bool {
				return d.Head.First >= line.Old || d.Head.Last < line.Old
			})...)
		}
		if line.Kind == git.Added {
			if d, ok := after.At(line.New); ok {
				heads[d.Name] = append(heads[d.Name], signature(after, d))
			}
		} else if d, ok := before.At(line.Old); ok && len(edited) < maxWants {
			edited = append(edited, d)
		}
	}
	for _, d := range edited {
		w := want{reason: resigned, name: d.Name, from: c.place}
		if heads[d.Name] == nil && c.removes(d.Head.First) {
			w.reason = removed
		}
		// A constructor is called by the name of its class.
		if around := before.Around(d.Head.First); len(around) > 1 && (d.Name == "__init__" || d.Name == "constructor") {
			w.reason, w.name = resigned, around[len(around)-2].Name
		}
		if !slices.Contains(heads[d.Name], signature(before, d)) && !isLocal(before, d.Head.First) {
			s.add(w)
		}
	}
	s.wantDropped(c, edits[:min(len(edits), maxEditedLines)], before, after)
}

// follows reports whether no kept line comes between two edits.
func follows(line, previous git.Line) bool {
	return line.Old == previous.Old && previous.Kind == git.Added || line.New == previous.New && previous.Kind == git.Removed
}

// wantDropped takes the fields and constants that a file no longer has, and what it no longer imports.
func (s *Search) wantDropped(c Change, edits []git.Line, before, after outline.File) {
	words := sync.OnceValue(func() map[string]bool { // It is true for those that are imported.
		words := map[string]bool{}
		for _, line := range after.Lines {
			for _, word := range outline.Words(line) {
				words[word] = words[word] || isImport(line)
			}
		}
		return words
	})
	for _, line := range edits {
		if line.Kind != git.Removed {
			continue
		}
		if isImport(line.Text) && c.Text != "" {
			for _, name := range importedBy(line.Text) {
				if !words()[name] {
					s.add(want{reason: unimported, name: name, from: c.place})
				}
			}
		} else if name := before.Member(line.Old); len(name) > 3 {
			if _, remains := words()[name]; !remains && (strings.Contains(line.Text, "self."+name) || !isLocal(before, line.Old)) {
				s.add(want{reason: removed, name: name, from: c.place})
			}
		}
	}
}

// isImport also takes a line that is only a string, as in a list of Go's.
func isImport(line string) bool {
	return startsWith(line, "import ", "from ", "use ") || strings.HasPrefix(line, "\t\"") && strings.HasSuffix(line, `"`)
}

// importedBy returns the last word of each item in an import.
func importedBy(line string) (names []string) {
	line, _, _ = strings.Cut(line, " from ")
	for item := range strings.SplitSeq(line, ",") {
		var last string
		for _, word := range outline.Words(item) {
			last = word
		}
		if last != "import" {
			names = append(names, last)
		}
	}
	return names
}

func (c Change) removes(line int) bool {
	return slices.ContainsFunc(c.Hunks, func(hunk git.Hunk) bool {
		i, _ := slices.BinarySearchFunc(hunk.Lines, line+1, func(l git.Line, next int) int { return l.Old - next })
		return i > 0 && hunk.Lines[i-1].Old == line && hunk.Lines[i-1].Kind == git.Removed
	})
}

func signature(f outline.File, d outline.Definition) string {
	return strings.Join(strings.Fields(strings.Join(f.Lines[d.Head.First-1:d.Head.Last], " ")), "")
}

// isLocal reports whether a line is inside a function, so that no other file can use what it defines.
func isLocal(f outline.File, line int) bool {
	return slices.ContainsFunc(f.Around(line), func(d outline.Definition) bool { return d.IsFunction && d.Head.First < line })
}

// wantDefinitions takes what the added lines call or construct, or what a plan names.
func (s *Search) wantDefinitions(c Change) {
	language := c.place.language
	if language == "" && !c.IsPlan {
		return
	}
	uncalled := sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for offset, word := range outline.Words(c.Text) {
			words[word] = words[word] || !strings.HasPrefix(c.Text[offset+len(word):], "(")
		}
		return words
	})
	for _, line := range git.Edits(c.Hunks) {
		if line.Kind != git.Added || !c.IsPlan && (len(line.Text) > 4*maxLineLength || outline.IsComment(line.Text)) {
			continue
		}
		previous, defined := "", language.Defined(line.Text)
		for offset, word := range outline.Words(line.Text) {
			before, after := line.Text[:offset], line.Text[offset+len(word):]
			isWanted := startsWith(after, "(", "{", "!(", "::<") || strings.HasSuffix(before, "<") && language == outline.JavaScript
			if c.IsPlan {
				isWanted = isDistinctive(word) || startsWith(after, "(", "`")
			}
			w := want{reason: called, name: word, from: c.place}
			if strings.HasSuffix(before, ".") || strings.HasSuffix(before, "::") || strings.HasSuffix(before, "->") {
				w.qualifier = cmp.Or(previous, "?")
			}
			if previous = word; isWanted && word != defined {
				w.isImported = w.qualifier == "" && language != outline.Go && uncalled()[word]
				s.add(w)
			}
		}
	}
}

func startsWith(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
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
		why = "uses " + w.name + ", " + map[reason]string{removed: "which the change removes or renames", unimported: "which is no longer imported", resigned: "whose signature changes"}[w.reason]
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
