package review

import (
	"slices"
	"strings"
)

const (
	// However large a model's context, it reads a smaller part more closely.
	maxRoom = 200_000 // bytes
	// A model with less room is tried all the same, since its turn says what is wrong.
	minRoom = 1500
	// maxParts is how many full parts one reviewer is sent in one round. The next
	// round takes up the rest.
	maxParts = 32
)

// These are why [split] leaves a file out.
const (
	tooLargeForModel = "it, or one of its lines, is too large for the model; exclude it, or ask an agent with a larger context"
	tooLargeForRound = "the change is too large for one round; the next goes on"
)

const continuesNotice = "[The rest of this file is in the next part.]\n"

// A part is the patches that one turn is sent.
type part []patch

// split packs patches, in order, into parts of at most room bytes. It divides
// only a patch that no part could hold. It also returns the files that it has
// left out, each with the reason.
func split(patches []patch, room int) (parts []part, leftOut map[*file]string) {
	leftOut = map[*file]string{}
	free, budget := 0, maxParts*room
	for _, p := range patches {
		size, space := p.size(), room-p.frame()
		if size > maxParts*room || space < 0 || slices.ContainsFunc(p.lines, func(line string) bool { return len(line) > space }) {
			leftOut[p.file] = tooLargeForModel
			continue
		}
		if size > budget {
			leftOut[p.file] = tooLargeForRound
			continue
		}
		budget -= size
		if size > free {
			parts, free = append(parts, nil), room
		}
		for size > free {
			head, used := p.head(space)
			parts[len(parts)-1] = part{head}
			parts, p.lines, size = append(parts, nil), p.lines[len(head.lines):], size-used
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], p)
		free -= size
	}
	return parts, leftOut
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
