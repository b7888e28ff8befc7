package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Hunk is a run of changed lines, with those around them.
type Hunk struct {
	// Heading is the line that git takes to begin the enclosing function.
	Heading string
	Lines   []Line
}

// A Line is one line of a hunk.
type Line struct {
	Kind LineKind
	// Old and New are its numbers in each text, from 1. In a text that lacks
	// the line, it is the number of the line that would follow it.
	Old, New int
	Text     string
	// Unended marks a last line that has no newline.
	Unended bool
}

// A LineKind is the character that starts a line in a patch.
type LineKind byte

// The kinds of line.
const (
	Kept    LineKind = ' '
	Added   LineKind = '+'
	Removed LineKind = '-'
)

// Texts are two versions of a file.
type Texts struct{ Old, New string }

// Hunks compares each pair of texts, with so many lines of context. It takes
// texts rather than paths, so that git prints nothing that the caller has not
// already decoded and masked.
func (r *Repository) Hunks(ctx context.Context, pairs []Texts, context int) ([][]Hunk, error) {
	dir, err := os.MkdirTemp(r.standIn.Common, "texts")
	if err != nil {
		return nil, err
	}
	hunks, written := make([][]Hunk, len(pairs)), false
	for i, pair := range pairs {
		switch name := strconv.Itoa(i); {
		case pair.Old == pair.New:
		case pair.Old == "":
			hunks[i] = wholeText(Added, pair.New)
		case pair.New == "":
			hunks[i] = wholeText(Removed, pair.Old)
		default:
			written = true
			err = errors.Join(ctx.Err(),
				writeFile(filepath.Join(dir, "old", name), []byte(pair.Old)),
				writeFile(filepath.Join(dir, "new", name), []byte(pair.New)))
		}
		if err != nil {
			return nil, err
		}
	}
	if !written {
		return hunks, nil
	}
	c := r.command("diff", "--no-index", "--text", "--no-renames", "--unified="+strconv.Itoa(context), "old", "new")
	// Outside any repository, no attribute can rewrite the texts.
	c.dir, c.env = dir, append(c.env, "GIT_DIR="+os.DevNull)
	patch, err := c.output(ctx)
	if err != nil && !saysNo(err) {
		return nil, err
	}
	return hunks, parsePatch(patch, hunks)
}

// wholeText spares git the files that were added or deleted.
func wholeText(kind LineKind, text string) []Hunk {
	b := hunkBuilder{old: 1, new: 1}
	for line := range strings.Lines(text) {
		b.add(kind, line)
	}
	return []Hunk{b.Hunk}
}

// parsePatch reads git's patch of files whose names are indexes into hunks.
func parsePatch(patch string, hunks [][]Hunk) error {
	// Every line of text has a prefix, so none can be taken for a header.
	for _, file := range strings.Split("\n"+patch, "\ndiff --git a/old/")[1:] {
		name, _, _ := strings.Cut(file, " ")
		i, err := strconv.Atoi(name)
		if err != nil || i < 0 || i >= len(hunks) {
			return errOutput
		}
		for _, text := range strings.Split(file, "\n@@ ")[1:] {
			hunk, err := parseHunk(text)
			if err != nil {
				return err
			}
			hunks[i] = append(hunks[i], hunk)
		}
	}
	return nil
}

// parseHunk reads "-OLD,COUNT +NEW,COUNT @@ HEADING" and the lines below it.
func parseHunk(text string) (Hunk, error) {
	header, body, _ := strings.Cut(text, "\n")
	ranges, heading, _ := strings.Cut(header, " @@")
	oldRange, newRange, _ := strings.Cut(ranges, " ")
	b := hunkBuilder{Hunk: Hunk{Heading: strings.TrimSpace(heading)}, old: firstLine(oldRange), new: firstLine(newRange)}
	for line := range strings.SplitSeq(strings.TrimSuffix(body, "\n"), "\n") {
		switch {
		case line == "" || !strings.ContainsAny(line[:1], ` +-\`) || b.old < 1 || b.new < 1:
			return Hunk{}, errOutput
		case line[0] != '\\':
			b.add(LineKind(line[0]), line[1:]+"\n")
		case len(b.Lines) > 0:
			b.Lines[len(b.Lines)-1].Unended = true
		}
	}
	return b.Hunk, nil
}

// firstLine reads "-START,COUNT" or "+START", and returns 0 if it cannot. Git
// starts an empty range at the line before it.
func firstLine(lineRange string) int {
	digits, count, _ := strings.Cut(strings.TrimLeft(lineRange, "+-"), ",")
	start, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	if count == "0" {
		start++
	}
	return int(start)
}

// A hunkBuilder numbers the lines that it is given.
type hunkBuilder struct {
	Hunk
	old, new int
}

func (b *hunkBuilder) add(kind LineKind, line string) {
	text, ended := strings.CutSuffix(line, "\n")
	b.Lines = append(b.Lines, Line{Kind: kind, Old: b.old, New: b.new, Text: text, Unended: !ended})
	if kind != Added {
		b.old++
	}
	if kind != Removed {
		b.new++
	}
}
