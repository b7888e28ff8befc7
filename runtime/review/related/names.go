package related

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/review/outline"
)

// wantUses takes the definitions whose heads a change edits, and the other names that it drops.
func (s *Search) wantUses(c Change) {
	if c.OldPath != "" && c.place.language != outline.Go { // Go imports folders.
		s.add(want{reason: moved, name: lastWord(strings.TrimSuffix(c.OldPath, path.Ext(c.OldPath))), from: c.place})
	}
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
		if i < maxEditedLines && (i == 0 || !follows(line, edits[i-1])) { // It may be in a signature.
			edited = append(edited, slices.DeleteFunc(before.Around(line.Old), func(d outline.Definition) bool {
				isLead := line.Old < d.Head.First && line.Kind == git.Removed && !outline.IsComment(line.Text) // such as its type
				return !isLead && (d.Head.First >= line.Old || d.Head.Last < line.Old)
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

// wantDropped takes the fields and constants that a file no longer has, what it no longer imports,
// and the methods of an interface that it edits.
func (s *Search) wantDropped(c Change, edits []git.Line, before, after outline.File) {
	// It is true for those that may be imported, as in a list that has been given a line for each.
	words := sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for _, line := range after.Lines {
			mayImport := isImport(line) || strings.Trim(line, " \t,") == lastWord(line)
			for _, word := range outline.Words(line) {
				words[word] = words[word] || mayImport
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
			switch _, remains := words()[name]; {
			case !remains && (strings.Contains(line.Text, "self."+name) || !isLocal(before, line.Old)):
				s.add(want{reason: removed, name: name, from: c.place})
			case remains && strings.HasPrefix(strings.TrimSpace(line.Text), name+"(") && isInInterface(before, line.Old):
				s.add(want{reason: resigned, name: name, from: c.place})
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
		if name := lastWord(item); name != "import" {
			names = append(names, name)
		}
	}
	return names
}

func lastWord(text string) (last string) {
	for _, word := range outline.Words(text) {
		last = word
	}
	return last
}

// namesModule reports whether a line may bring in another file.
func namesModule(line string) bool {
	return startsWith(strings.TrimSpace(line), "import ", "from ", "use ", "pub use ", "mod ", "pub mod ", "#include", "} from ", "export ") ||
		strings.Contains(line, "require(") || strings.Contains(line, "import(")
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

func isInInterface(f outline.File, line int) bool {
	return slices.ContainsFunc(f.Around(line), func(d outline.Definition) bool { return strings.Contains(f.Line(d.Head.First), "interface ") })
}

// wantDefinitions takes what the added lines call or construct, or what a plan names.
func (s *Search) wantDefinitions(c Change) {
	language := c.place.language
	if language == "" && !c.IsPlan {
		return
	}
	code := outline.New(c.Path, c.Text)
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
		var previous, defined string
		if d, ok := code.At(line.New); ok {
			defined = d.Name
		}
		for offset, word := range outline.Words(line.Text) {
			before, after := line.Text[:offset], line.Text[offset+len(word):]
			isWanted := startsWith(after, "(", "{", "!(", "::<") || hasTypeArguments(after) || strings.HasSuffix(before, "<") && language == outline.JavaScript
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

// hasTypeArguments reports whether some come next, and then a call's.
func hasTypeArguments(text string) bool {
	inner, _, isCall := strings.Cut(text[:min(len(text), maxLineLength)], "(")
	return isCall && (strings.HasPrefix(inner, "<") && strings.HasSuffix(inner, ">") || strings.HasPrefix(inner, "[") && strings.HasSuffix(inner, "]"))
}

func startsWith(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
