package review

import (
	"strings"
	"testing"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

// versionFrom takes "OLD NEW PATCH NOTES", of which the last two may be left out.
func versionFrom(words string) sessions.Version {
	w := append(strings.Fields(words), "", "")
	return sessions.Version{Old: w[0], New: w[1], Patch: w[2], Notes: w[3]}
}

func TestMakeUp(t *testing.T) {
	for _, tt := range []struct {
		name, readings, version string
		want                    int // readings
	}{
		{"the very one", "x y p", "x y p", 1},
		{"another new text", "x y p", "x z q", 0},
		{"another old text", "x y p", "w y q", 0},
		{"its undoing", "x y p", "y x q", 0},
		{"edit by edit", "y z q, x y p", "x z r", 2},
		{"with a gap", "x y p, v z q", "x z r", 0},
		{"round in a circle", "x y p, y x q", "x x r", 2},
		{"an empty file is no empty way", "x y p", "x x q", 0},
		{"on another base", "x y p", "v w p", 1},
		{"a like edit elsewhere in the same text", "x y p", "x z p", 0},
		{"a like edit on top of it", "x y p", "y z p", 0},
		{"a like edit on top of later ones", "x y p, y z q", "z w p", 0},
		{"a like edit elsewhere after a rebase", "x y p, v w p", "v u p", 0},
		{"patches that are unknown", "x y", "v w", 0},
		{"a new mode", "x y p", "x y q executable", 0},
		{"a new mode on the way", "x y p, y y q executable", "x y r executable", 2},
	} {
		var readings []sessions.Reading
		for words := range strings.SplitSeq(tt.readings, ", ") {
			readings = append(readings, sessions.Reading{Version: versionFrom(words)})
		}
		if got := makeUp(readings, versionFrom(tt.version)); len(got) != tt.want {
			t.Errorf("%s: got %v", tt.name, got)
		}
	}
}

func TestCover(t *testing.T) {
	const name = "settings\nmain\nmodel"
	for _, tt := range []struct {
		name, reviewID, reviewer string
		fresh, finished, lent    bool
	}{
		{name: "this reviewer", reviewID: "own", reviewer: name, finished: true},
		{name: "another", reviewID: "own", reviewer: "settings\nmain\nother"},
		{name: "one with other settings", reviewID: "own", reviewer: "other\nmain\nmodel"},
		{name: "one whose settings were not recorded", reviewID: "own", reviewer: "\nmain\nmodel", finished: true},
		{name: "the same in another review", reviewID: "other", reviewer: "\nmain\nmodel", lent: true},
		{name: "on another branch", reviewID: "other", reviewer: name, finished: true, lent: true},
		{name: "it is to be read again", reviewID: "other", reviewer: name, fresh: true, lent: true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := changeOf(modified("f", "base", "now"))
			f := c.files[0]
			c.coverage.byPath["f"] = []sessions.Reading{{ReviewID: tt.reviewID, Reviewer: tt.reviewer, Path: "f", Version: f.version}}
			names := map[string]string{"main": name}
			isLent := lenders(c, names)["other"]["f"] == sameWork
			cover(c, names, tt.fresh)
			equal(t, []bool{f.isFinished(), len(f.wanted) == 0, isLent, len(c.coverage.void) == 1},
				[]bool{tt.finished, tt.finished, tt.lent, tt.fresh})
		})
	}
}

func TestPatchOf(t *testing.T) {
	// of takes the lines of one hunk, which is the whole file, each with its mark.
	of := func(patch string) string {
		var (
			hunk git.Hunk
			text string
		)
		for line := range strings.SplitSeq(patch, "|") {
			hunk.Lines = append(hunk.Lines, git.Line{Kind: git.LineKind(line[0]), New: strings.Count(text, "\n") + 1, Text: line[1:]})
			if line[0] != '-' {
				text += line[1:] + "\n"
			}
		}
		return patchOf("", []git.Hunk{hunk}, text)
	}
	const patch = " func a| \tfirst| \tlock|-\tunlock| \twork| \tlast"
	for other, isSame := range map[string]bool{
		" above| func a| \tfirst| \tlock|-\tunlock| \twork| \tlast": true,
		" func a| \tedited| \tlock|-\tunlock| \twork| \tedited":     true,
		" func a| \tfirst| func a| \tlock|-\tunlock| \twork":        false,
		" func b| \tfirst| \tlock|-\tunlock| \twork| \tlast":        false,
		" func a| \tfirst| \tlock| \twork|-\tunlock| \tlast":        false,
		" func a| \tfirst| \tlock|+\tunlock| \twork| \tlast":        false,
		" func a| \tfirst| \tlock|-unlock| \twork| \tlast":          false,
	} {
		if (of(other) == of(patch)) != isSame {
			t.Errorf("%q: want the same: %t", other, isSame)
		}
	}
}
