package review

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"openprogram.internal/runtime/review/outline"
)

const (
	// However large a model's context, it reads a smaller part more closely.
	maxRoom = 200_000 // bytes
	// A model with less room is tried all the same, since its turn says what is wrong.
	minRoom = 1500
)

const (
	tooLargeForModel = "one of its lines is too long for the model; exclude it, or ask an agent with a larger context"
	continuesNotice  = "[The rest of this file is in another part.]\n"
)

// A part is the patches that one turn is sent.
type part []patch

// split packs patches into parts of at most room bytes. It keeps a group together if a part
// can hold it. A patch that no part could hold loses its whole functions, and only then is
// divided. It also returns the files that it has had to leave out.
func split(patches []patch, room int) (parts []part, leftOut []*file) {
	free := 0
	begin := func() { parts, free = append(parts, nil), room }
	for _, group := range groups(patches) {
		if size := group.size(); size > free && size <= room || len(parts) > 0 && group[0].isPlan() != parts[len(parts)-1][0].isPlan() {
			free = 0
		}
		for _, p := range group {
			space := room - p.frame()
			isTooLong := func(line string) bool { return len(line) > space }
			if p.isWide && p.size() > room {
				p = p.laidOut(false)
			}
			if space < 0 || slices.ContainsFunc(p.lines, isTooLong) {
				leftOut = append(leftOut, p.file)
				continue
			}
			size := p.size()
			if size > free {
				begin()
			}
			for size > free {
				p.spans = nil // No one part shows them.
				head, used := p.head(space)
				parts[len(parts)-1] = part{head}
				p.lines, size = p.lines[len(head.lines):], size-used
				begin()
			}
			parts[len(parts)-1], free = append(parts[len(parts)-1], p), free-size
		}
	}
	for _, p := range parts {
		slices.SortStableFunc(p, byKind)
	}
	return parts, leftOut
}

func byKind(a, b patch) int {
	return cmp.Compare(outline.KindOf(a.file.Path), outline.KindOf(b.file.Path))
}

// groups puts each test and header with the source of the same name: that in its own folder,
// or else the only one. Source comes first, then other tests, and then prose.
func groups(patches []patch) (groups []part) {
	type topic struct {
		language  outline.Language
		name, dir string
	}
	const anywhere = "/"
	var byKind [outline.Prose + 1][]patch
	isHeader := func(name string) bool { return endsWith(name, ".h", ".hh", ".hpp", ".hxx") }
	for _, p := range patches {
		kind := outline.KindOf(p.file.Path)
		if kind == outline.Source && isHeader(p.file.Path) {
			kind = outline.Test // It follows its source as a test does.
		}
		byKind[kind] = append(byKind[kind], p)
	}
	sources := map[topic][]int{}
	for kind, patches := range byKind {
		for _, p := range patches {
			name := p.file.Path
			here := topic{outline.LanguageOf(name), outline.Topic(name), path.Dir(name)}
			elsewhere := topic{here.language, here.name, anywhere}
			switch found := slices.Concat(sources[here], sources[elsewhere][:min(len(sources[elsewhere]), 2)]); {
			case outline.Kind(kind) == outline.Source:
				sources[here], sources[elsewhere] = append(sources[here], len(groups)), append(sources[elsewhere], len(groups))
			case outline.Kind(kind) == outline.Test && (len(sources[here]) > 0 || len(found) == 1):
				groups[found[0]] = append(groups[found[0]], p)
				continue
			}
			groups = append(groups, part{p})
		}
	}
	slices.SortStableFunc(groups, func(a, b part) int {
		return cmp.Compare(outline.KindOf(a[0].file.Path), outline.KindOf(b[0].file.Path))
	})
	return groups
}

// head returns as many of the first lines as fit in space, which not all do.
func (p patch) head(space int) (_ patch, used int) {
	n := 0
	for ; used+len(p.lines[n]) <= space; n++ {
		used += len(p.lines[n])
	}
	p.lines, p.continues = p.lines[:n], true
	return p, used
}

// frame is the size of what goes round a patch's lines, at most.
func (p patch) frame() int { return len(p.header()) + len(continuesNotice) }

func (p patch) size() int {
	size := p.frame()
	for _, line := range p.lines {
		size += len(line)
	}
	return size
}

func (p part) size() (size int) {
	for _, patch := range p {
		size += patch.size()
	}
	return size
}

func (p part) text() string {
	var text strings.Builder
	for _, patch := range p {
		text.WriteString(patch.header())
		for _, line := range patch.lines {
			text.WriteString(line)
		}
		if patch.continues {
			text.WriteString(continuesNotice)
		}
	}
	return strings.TrimPrefix(text.String(), "\n")
}

func (p part) has(path string) bool {
	return slices.ContainsFunc(p, func(p patch) bool { return p.file.Path == path })
}

func (p part) paths() (paths []string) {
	for _, patch := range p {
		paths = append(paths, patch.file.Path)
	}
	return paths
}
