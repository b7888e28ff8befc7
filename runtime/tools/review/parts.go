package review

import (
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
)

// maxParts is how many full parts one reviewer is sent in one round. The next
// round takes up the rest.
const maxParts = 32

// A patch is what a reviewer has yet to see of one file.
type patch struct {
	file  *file
	hunks []git.Hunk
	// isUpdate means that the hunks start from the version that it last finished.
	isUpdate bool
}

// A piece is the text of a patch, or of as much of it as fits in one part.
type piece struct {
	*patch
	rows []string
	// continues means that the next part has more of the patch.
	continues bool
}

// A part is what one turn is sent.
type part []piece

// header starts with a mark that no row does, so no code can pass for it.
func (p *patch) header() string {
	f := p.file
	facts := []string{string(f.Status)}
	switch {
	case f.Status == "" && f.Texts.New == "":
		facts = []string{"removed since the last round"}
	case f.Status == "":
		facts = []string{"reverted to the base; the diff is from the last round"}
	case p.isUpdate:
		facts = append(facts, "only what differs from the last round")
	case f.Status == checkout.Renamed:
		facts[0] += " from " + f.OldShown
	}
	return fmt.Sprintf("\n=== %s (%s)\n", f.Shown, strings.Join(append(facts, f.Notes...), "; "))
}

// piece renders all of the patch. Each line has the number that shared_read
// gives it, so a removed one has none, unless the whole file is gone.
func (p *patch) piece() piece {
	var rows []string
	for _, hunk := range p.hunks {
		rows = append(rows, strings.TrimSpace("@@ "+hunk.Heading)+"\n")
		for _, line := range hunk.Lines {
			switch {
			case line.Kind != git.Removed:
				rows = append(rows, fmt.Sprintf("%4d %c %s\n", line.New, line.Kind, line.Text))
			case p.file.Texts.New == "":
				rows = append(rows, fmt.Sprintf("%4d - %s\n", line.Old, line.Text))
			default:
				rows = append(rows, "     - "+line.Text+"\n")
			}
		}
	}
	return piece{patch: p, rows: rows}
}

const continuesNotice = "[The rest of this file is in the next part.]\n"

// frame is the size of what goes round a piece's rows, at most.
func (p piece) frame() int { return len(p.header()) + len(continuesNotice) }

func (p piece) size() int {
	size := p.frame()
	for _, row := range p.rows {
		size += len(row)
	}
	return size
}

func (p part) text() string {
	var text strings.Builder
	for _, piece := range p {
		text.WriteString(piece.header())
		for _, row := range piece.rows {
			text.WriteString(row)
		}
		if piece.continues {
			text.WriteString(continuesNotice)
		}
	}
	return strings.TrimPrefix(text.String(), "\n")
}

// split packs pieces, in order, into parts of at most room bytes. It divides
// only a piece that no part could hold. It also returns the files that it has
// left out, each with the reason.
func split(pieces []piece, room int) (parts []part, leftOut map[*file]string) {
	leftOut = map[*file]string{}
	free, budget := 0, maxParts*room
	for _, p := range pieces {
		size, space := p.size(), room-p.frame()
		if size > maxParts*room || space < 0 || slices.ContainsFunc(p.rows, func(row string) bool { return len(row) > space }) {
			leftOut[p.file] = "it, or one of its lines, is too large for the model"
			continue
		}
		if size > budget {
			leftOut[p.file] = "the change is too large for one round; the next goes on"
			continue
		}
		budget -= size
		if size > free {
			parts, free = append(parts, nil), room
		}
		for size > free {
			n, used := 0, 0
			for ; used+len(p.rows[n]) <= space; n++ {
				used += len(p.rows[n])
			}
			parts[len(parts)-1] = part{{patch: p.patch, rows: p.rows[:n], continues: true}}
			parts, p.rows, size = append(parts, nil), p.rows[n:], size-used
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], p)
		free -= size
	}
	return parts, leftOut
}
