package review

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/notebook"
	"openprogram.internal/sessions"
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// textDigest takes no notice of the lines that a notebook's outputs have left empty.
func textDigest(path, text string) string {
	if notebook.Is(path) {
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), "\n")
	}
	return digest(text)
}

// versionOf has all but the patch, which needs the hunks.
func versionOf(f checkout.File) sessions.Version {
	notes := slices.Clone(f.Notes)
	if f.Status == checkout.Deleted {
		notes = append(notes, "deleted")
	} else if f.OldPath != f.Path {
		notes = append(notes, "renamed from "+f.OldPath)
	}
	return sessions.Version{Old: textDigest(f.Path, f.Texts.Old), New: textDigest(f.Path, f.Texts.New), Notes: strings.Join(notes, "; ")}
}

// isSame takes no notice of the patches, which follow from the rest.
func isSame(a, b sessions.Version) bool {
	return a.Old == b.Old && a.New == b.New && a.Notes == b.Notes
}

// compose returns, without its patch, the version that one makes on top of another. It
// is zero if they undo each other, or if their notes would have to be weighed.
func compose(first, second sessions.Version) sessions.Version {
	if first.New != second.Old || first.Old == second.New || first.Notes != "" && second.Notes != "" {
		return sessions.Version{}
	}
	return sessions.Version{Old: first.Old, New: second.New, Notes: first.Notes + second.Notes}
}

// patchOf identifies the edits that lead to a text, in a way that a rebase keeps. Each
// edit has the line on either side, which a rebase cannot change without a conflict, and
// the lines that it is indented under, so that it is another edit in another block.
func patchOf(notes string, hunks []git.Hunk, text string) string {
	var (
		edits  strings.Builder
		nest   = nesting{{indent: -1}}
		lines  = strings.Split(text, "\n")
		passed = 0
	)
	isEdit := func(line git.Line) bool { return line.Kind != git.Kept }
	fmt.Fprintln(&edits, notes)
	for _, hunk := range hunks {
		for i, line := range hunk.Lines {
			if isEdit(line) && (i == 0 || !isEdit(hunk.Lines[i-1])) {
				for ; passed < line.New-1; passed++ {
					nest.pass(lines[passed])
				}
				fmt.Fprintln(&edits, "@", nest.around(line.Text))
			}
			if slices.ContainsFunc(hunk.Lines[max(i-1, 0):min(i+2, len(hunk.Lines))], isEdit) {
				fmt.Fprintf(&edits, "%c%s\n", line.Kind, line.Text)
			}
		}
	}
	return digest(edits.String())
}

// A nesting is the file, and then each block in it that a line is indented under, down to
// that line.
type nesting []block

type block struct {
	indent int
	// name is a digest of its first line, of how many like it came before in the outer
	// block, and of that block's name.
	name  string
	inner map[string]int
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// outer returns the innermost block that a line of some indent would be in.
func (n nesting) outer(indent int) int {
	i, _ := slices.BinarySearchFunc(n, indent, func(b block, indent int) int { return b.indent - indent })
	return i - 1
}

func (n *nesting) pass(line string) {
	indent := indentOf(line)
	if indent == len(line) {
		return
	}
	*n = (*n)[:n.outer(indent)+1]
	outer := &(*n)[len(*n)-1]
	if outer.inner == nil {
		outer.inner = map[string]int{}
	}
	outer.inner[line]++
	*n = append(*n, block{indent: indent, name: digest(outer.name + strconv.Itoa(outer.inner[line]) + line)})
}

// around names the block that the next line is in, or the last one if that is deeper.
func (n nesting) around(next string) string {
	return n[n.outer(max(indentOf(next), n[len(n)-1].indent))].name
}
