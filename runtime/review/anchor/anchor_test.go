package anchor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

// fileOf has a line for each word of text.
func fileOf(text string) File { return fileWith(strings.Fields(text)) }

func fileWith(lines []string) File { return NewFile("f", strings.Join(lines, "\n")+"\n", nil) }

// changeOf is [fileOf] with a hunk, in which a word that starts with "-" was removed.
func changeOf(text string) File {
	var hunk git.Hunk
	kept, number := "", 1
	for i, word := range strings.Fields(text) {
		line := git.Line{Kind: git.Removed, Old: i + 1, New: number, Text: strings.TrimPrefix(word, "-")}
		if line.Text == word {
			line.Kind, kept, number = git.Kept, kept+word+"\n", number+1
		}
		hunk.Lines = append(hunk.Lines, line)
	}
	return NewFile("f", kept, []git.Hunk{hunk})
}

func TestFindTakesTheNearestPlace(t *testing.T) {
	f := fileOf("a twin b c d twin e")
	for _, c := range []struct {
		quote             string
		line, first, last int
	}{
		{"twin", 1, 2, 2}, {"twin", 5, 6, 6}, {"twin", 900, 6, 6}, {" b\r\n\tc ", 0, 3, 4}, {"win\ne", 1, 6, 7},
		{"b d", 3, 0, 0}, {"\u00a0", 1, 0, 0},
	} {
		p, found := Find(f, c.quote, c.line, nil)
		if found != (c.first > 0) || p.First != c.first || p.Last != c.last {
			t.Errorf("%q near %d is at %d to %d, want %d to %d", c.quote, c.line, p.First, p.Last, c.first, c.last)
		}
	}
}

func TestFindRemovedCode(t *testing.T) {
	change := changeOf("a -guard b")
	want := sessions.Place{Path: "f", Line: 2, Quote: "guard", Removed: true, First: 2, Last: 2, Excerpt: []sessions.CodeLine{
		{Number: 1, Text: "a"}, {Text: "guard", Quoted: true}, {Number: 2, Text: "b"},
	}}
	got, _ := Find(change, "guard", 0, nil)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("removed from the base (-want +got):\n%s", diff)
	}
	want.Transient = true
	got, _ = Find(fileOf("a b"), "guard", 0, change.hunks)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("removed since the last round (-want +got):\n%s", diff)
	}
}

func TestFollow(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		line, want          int
		stale               bool
	}{
		{"lines are added above", "a b bug c", "x y a b bug c", 3, 5, false},
		{"it moves", "a b bug c d e f g", "a b c d e f g bug", 3, 8, false},
		{"it is fixed", "a b bug c", "x a b fix c", 3, 4, true},
		{"its line grows", "a b bug c", "a b bugfix c", 3, 3, true},
		{"its twin takes its line", "a bug b c d e bug f", "v w x y z a bug b c d e bug f", 7, 12, false},
		{"it is fixed but its twin is not", "a bug b c d e bug f", "a bug b c d e fix f", 7, 7, true},
		{"it goes with all around it, but its twin stays", "a b c bug d e f g h i bug j k l", "x y z g h i bug j k l", 4, 4, true},
		{"it and its twin stay, with a new neighbour", "a b c bug d e f g h i bug j", "a b c x bug d e f g h i bug j", 4, 5, false},
		{"a line comes on one side, and goes on the other", "a b x bug c d e f g h bug", "a b bug c y d e f g h bug", 4, 3, false},
		{"all is rewritten", "a b c bug", "x y", 4, 2, true},
	} {
		place, _ := Find(fileOf(c.before), "bug", c.line, nil)
		if moved, stale := Follow(fileOf(c.after), place); moved.Line != c.want || moved.First != c.want || stale != c.stale {
			t.Errorf("%s: line %d, stale %t; want %d, %t", c.name, moved.Line, stale, c.want, c.stale)
		}
	}
}

func TestFollowRemovedCode(t *testing.T) {
	for _, c := range []struct {
		name      string
		after     File
		transient bool
		want      int
		stale     bool
	}{
		{"it is still removed", changeOf("x a -guard b"), false, 3, false},
		{"it is back", fileOf("x y a guard b"), false, 4, true},
		{"only a round had it, and it stays away", fileOf("x y a b"), true, 2, false},
		{"only a round had it, and it is back", fileOf("x y a guard b"), true, 4, true},
	} {
		place := sessions.Place{Path: "old", Line: 2, Quote: "guard", Removed: true, Transient: c.transient}
		if moved, stale := Follow(c.after, place); moved.Path != "f" || moved.Line != c.want || stale != c.stale {
			t.Errorf("%s: it is at %s:%d, stale %t", c.name, moved.Path, moved.Line, stale)
		}
	}
}

func TestOverlap(t *testing.T) {
	lines := sessions.Place{Path: "f", First: 3, Last: 5}
	for _, c := range []struct {
		other sessions.Place
		want  bool
	}{
		{sessions.Place{Path: "f", First: 5, Last: 9}, true},
		{sessions.Place{Path: "f", First: 6, Last: 9}, false},
		{sessions.Place{Path: "g", First: 3, Last: 5}, false},
		{sessions.Place{Path: "f", Removed: true, Line: 4, First: 90, Last: 91}, true},
		{sessions.Place{Path: "f", Removed: true, Line: 6, First: 3, Last: 5}, false},
	} {
		if Overlap(lines, c.other) != c.want || Overlap(c.other, lines) != c.want {
			t.Errorf("%+v: want %t", c.other, c.want)
		}
	}
}

// eachSeed runs a property on the same few hundred random cases every time.
func eachSeed(t *testing.T, property func(*rand.Rand) error) {
	for seed := range uint64(500) {
		if err := property(rand.New(rand.NewPCG(seed, 0))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// code returns lines of which many are blank or the same, as in real code.
func code(rng *rand.Rand, n int) (lines []string) {
	for range n {
		common := []string{"", "}", "\treturn nil", "if err != nil {", fmt.Sprintf("x%d := größe(%d)", rng.IntN(50), rng.IntN(50))}
		lines = append(lines, common[rng.IntN(len(common))])
	}
	return lines
}

// respaced changes the white space in text, as a model or a formatter might.
func respaced(rng *rand.Rand, text string, spaces ...string) (out string) {
	for word := range strings.FieldsSeq(text) {
		out += spaces[rng.IntN(len(spaces))] + word
	}
	return out
}

func TestAnyLinesAreFoundWhereTheyAreAndNothingElseIs(t *testing.T) {
	eachSeed(t, func(rng *rand.Rand) error {
		above, quoted := code(rng, rng.IntN(30)), slices.Concat([]string{"}"}, code(rng, rng.IntN(4)), []string{"\treturn nil"})
		f, first := fileWith(slices.Concat(above, quoted, code(rng, rng.IntN(30)))), len(above)+1
		quote := respaced(rng, strings.Join(quoted, "\n"), "", " ", "\t", "\r\n")

		for _, line := range []int{first, rng.IntN(100)} {
			p, found := Find(f, quote, line, nil)
			if !found || !strings.Contains(quotedLines(p), squeeze(quote)) {
				return fmt.Errorf("%q near line %d is at %+v", quote, line, p)
			}
			// A twin may share lines with it, and is then as near.
			if line == first && (p.First > first || p.Last < first) || !p.Repeated && p.First != first {
				return fmt.Errorf("%q is at line %d, but was found at %d to %d", quote, first, p.First, p.Last)
			}
		}
		if p, found := Find(f, quote+"invented", first, nil); found {
			return fmt.Errorf("an invented quote is at %+v", p)
		}
		return nil
	})
}

func TestAPlaceFollowsItsCodeUntilThatIsEdited(t *testing.T) {
	eachSeed(t, func(rng *rand.Rand) error {
		// With twins, the quote is told from them only by the lines around it.
		quote, hasTwins := "close(file)", rng.IntN(2) == 0
		block := []string{"open(file)", "lock(file)", "write(file)", quote, "unlock(file)", "log(file)", "sync(file)"}
		around := func() []string {
			lines := code(rng, rng.IntN(30))
			if hasTwins {
				lines = slices.Insert(lines, rng.IntN(len(lines)+1), quote)
			}
			return lines
		}
		above := around()
		place, _ := Find(fileWith(slices.Concat(above, block, around())), quote, len(above)+4, nil)

		for range 3 { // All around the block is rewritten, and it is indented anew.
			for i := range block {
				block[i] = respaced(rng, block[i], "", "\t", "    ")
			}
			above = around()
			var stale bool
			if place, stale = Follow(fileWith(slices.Concat(above, block, around())), place); stale || place.Line != len(above)+4 {
				return fmt.Errorf("it moved to line %d, but was followed to %d, stale %t", len(above)+4, place.Line, stale)
			}
		}

		block[3], above = []string{"flush(file)", quote + " // or not"}[rng.IntN(2)], around()
		if place, stale := Follow(fileWith(slices.Concat(above, block, around())), place); !stale || place.Line != len(above)+4 {
			return fmt.Errorf("it became %q at line %d, but is at %d, stale %t", block[3], len(above)+4, place.Line, stale)
		}
		return nil
	})
}
