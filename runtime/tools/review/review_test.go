package review

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

// fileOf has a line for each word of text.
func fileOf(text string) *file {
	return &file{File: checkout.File{Path: "f", Shown: "app/f", Status: checkout.Added, Texts: git.Texts{New: strings.ReplaceAll(text, " ", "\n") + "\n"}}}
}

func TestLocateTakesTheNearestPlace(t *testing.T) {
	f := fileOf("a twin b c d twin e")
	for _, c := range []struct {
		quote             string
		line, first, last int
	}{
		{"twin", 1, 2, 2}, {"twin", 5, 6, 6}, {"twin", 900, 6, 6}, {" b\r\n\tc ", 0, 3, 4}, {"win\ne", 1, 6, 7},
		{"b d", 3, 0, 0}, {"\u00a0", 1, 0, 0},
	} {
		p, found := f.locate(c.quote, c.line, nil)
		if found != (c.first > 0) || p.First != c.first || p.Last != c.last {
			t.Errorf("%q near %d is at %d to %d, want %d to %d", c.quote, c.line, p.First, p.Last, c.first, c.last)
		}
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
		{"all is rewritten", "a b c bug", "x y", 4, 2, true},
	} {
		place, _ := fileOf(c.before).locate("bug", c.line, nil)
		if moved, stale := fileOf(c.after).follow(place); moved.Line != c.want || moved.First != c.want || stale != c.stale {
			t.Errorf("%s: line %d, stale %t; want %d, %t", c.name, moved.Line, stale, c.want, c.stale)
		}
	}
}

func TestRemovedCodeIsFollowedBack(t *testing.T) {
	for _, transient := range []bool{false, true} {
		place := sessions.Place{Path: "old", Line: 2, Quote: "guard", Removed: true, Transient: transient}
		if moved, stale := fileOf("x y a guard b").follow(place); moved.Path != "f" || moved.Line != 4 || !stale {
			t.Errorf("transient %t: it is at %s:%d, stale %t", transient, moved.Path, moved.Line, stale)
		}
	}
}

func TestMergeJoinsAllThatAReportOverlaps(t *testing.T) {
	at := func(id string, first, last int, severity sessions.Severity) sessions.Finding {
		return sessions.Finding{
			ID: id, Status: sessions.Open, Severity: severity,
			Place: sessions.Place{Path: "f", First: first, Last: last}, Reports: []sessions.Report{{Title: "of " + id}},
		}
	}
	findings := []sessions.Finding{at("1", 1, 2, sessions.Low), at("2", 4, 4, sessions.High), at("3", 5, 5, sessions.Low), at("4", 3, 3, sessions.Low)}
	findings[3].Status = sessions.Fixed
	report := at("", 2, 4, sessions.Medium)

	merged, absorbed := merge(findings, report, func(string) bool { return false })
	if merged.ID != "1" || merged.Severity != sessions.High || merged.Last != 4 || len(merged.Reports) != 3 || !slices.Equal(absorbed, []string{"2"}) {
		t.Errorf("got %+v, absorbing %q", merged, absorbed)
	}
	if _, absorbed := merge(findings, report, func(string) bool { return true }); absorbed != nil {
		t.Errorf("the ids %q were to stay", absorbed)
	}
}

func TestADismissalDoesNotSpread(t *testing.T) {
	f := fileOf("a intended b defect c")
	at := func(id, quote string, status sessions.FindingStatus) sessions.Finding {
		place, _ := f.locate(quote, 0, nil)
		return sessions.Finding{ID: id, Status: status, Place: place}
	}
	stays := func(string) bool { return true }
	dismissed, wide := at("1", "intended", sessions.Dismissed), at("", "intended b defect", sessions.Open)

	joined, _ := merge([]sessions.Finding{dismissed}, wide, stays)
	if next, _ := merge([]sessions.Finding{joined}, at("", "defect", sessions.Open), stays); next.Status != sessions.Open {
		t.Error("a wide report has carried a dismissal to a later one on other lines")
	}

	r := round{dismissals: []sessions.Dismissal{{Place: dismissed.Place}}}
	joined, _ = merge([]sessions.Finding{at("2", "defect", sessions.Open)}, wide, stays)
	if r.applyOwnersDismissals(&joined, f); joined.Status != sessions.Open {
		t.Error("a wide report has carried the owner's dismissal to an open finding on other lines")
	}
	if r.applyOwnersDismissals(&wide, f); wide.Status != sessions.Dismissed {
		t.Error("a report that quotes the dismissed line is open")
	}
}

func TestSplitSendsEveryLineOnceOrNamesItsFile(t *testing.T) {
	const room = 500
	var pieces []piece
	for _, rows := range [][]string{
		{"short\n"},
		slices.Repeat([]string{"several parts\n"}, 100),
		{strings.Repeat("x", room)},
		nil,
		slices.Repeat([]string{"most of a round\n"}, 800),
		slices.Repeat([]string{"the next round\n"}, 800),
		slices.Repeat([]string{"no round\n"}, 2000),
		{"last\n"},
	} {
		pieces = append(pieces, piece{patch: &patch{file: fileOf("")}, rows: rows})
	}
	parts, leftOut := split(pieces, room)
	sent, ends := map[*file][]string{}, map[*file]int{}
	for _, p := range parts {
		if size := len(p.text()); size == 0 || size > room {
			t.Errorf("a part has %d bytes", size)
		}
		for _, piece := range p {
			sent[piece.file] = append(sent[piece.file], piece.rows...)
			if !piece.continues {
				ends[piece.file]++
			}
		}
	}
	for i, p := range pieces {
		isLeftOut := leftOut[p.file] != ""
		isSent := ends[p.file] == 1 && slices.Equal(sent[p.file], p.rows)
		if isSent == isLeftOut || isLeftOut != (i == 2 || i == 5 || i == 6) {
			t.Errorf("file %d: sent %t, left out %t", i, isSent, isLeftOut)
		}
	}
}

func TestPagesHoldEverythingWithinTheLimit(t *testing.T) {
	const limit = 36_000
	whole := Result{Reviewers: []Reviewer{{Summary: strings.Repeat("\x01", limit)}}}
	for i := range 40 {
		report := sessions.Report{Agent: "main", Title: "T", Detail: strings.Repeat(`"`, 4000)}
		whole.Findings = append(whole.Findings, Finding{ID: strconv.Itoa(i), Reports: slices.Repeat([]sessions.Report{report}, 1+i/39*(maxReports-1))})
	}
	for i := range 3000 {
		whole.Unreviewed = append(whole.Unreviewed, fmt.Sprintf("some/file/%d", i))
	}
	encoded, err := json.Marshal(whole)
	if err != nil {
		t.Fatal(err)
	}
	findings, files := 0, map[string]bool{}
	for next := []string{"", "0"}; next != nil; {
		var page Result
		if err := json.Unmarshal(encoded, &page); err != nil {
			t.Fatal(err)
		}
		offset, _ := strconv.Atoi(next[1])
		page.cut(offset, limit)
		if size := fit.Size(page); size > limit {
			t.Fatalf("the page at %d has %d bytes", offset, size)
		}
		for _, f := range page.Findings {
			if want := whole.Findings[findings]; f.ID != want.ID || len(f.Reports) != len(want.Reports) {
				t.Fatalf("finding %s with %d reports stands in place of %s", f.ID, len(f.Reports), want.ID)
			}
			findings++
		}
		for _, path := range page.Unreviewed {
			files[path] = true
		}
		next = regexp.MustCompile(`offset=(\d+)$`).FindStringSubmatch(page.Note)
	}
	if findings != len(whole.Findings) || len(files) != len(whole.Unreviewed) {
		t.Errorf("the pages hold %d findings and %d files", findings, len(files))
	}
}
