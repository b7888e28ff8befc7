package review

import (
	"fmt"
	"strings"
	"testing"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

func TestMerge(t *testing.T) {
	const words = "a bug b c d e f g bug h"
	in := changeOf(modified("f", "", words)).files[0]
	open := findingAt("1", "f", words, "bug")
	fixed, hidden, grave := open, open, open
	grave.Severity = sessions.High
	fixed.Status, hidden.Hidden = sessions.Fixed, true
	report := func(title, quote string, line int) sessions.Finding {
		place, _ := anchor.Find(in.code(), quote, line, nil)
		return sessions.Finding{Place: place, Reports: []sessions.Report{{Agent: "main", Severity: sessions.High, Quote: quote, Title: title}}}
	}
	again, other, onCopy := report("Title 1", "b u g", 2), report("A crash", "bug", 2), report("Title 1", "bug", 9)
	has := func(f sessions.Finding) sessions.Review { return sessions.Review{Findings: []sessions.Finding{f}} }
	elsewhere := sessions.Review{Dismissals: []sessions.Dismissal{ownersDismissal(open)}}

	for _, tt := range []struct {
		name   string
		review sessions.Review
		report sessions.Finding
		sameAs string
		want   string
	}{
		{"another defect on the line", has(open), other, "", "new"},
		{"the same title and quote", has(open), again, "", "1"},
		{"the same title only", has(open), report("Title 1", "a bug", 1), "", "new"},
		{"the same on a copy", has(open), onCopy, "", "new"},
		{"it is named", has(open), other, "1", "1"},
		{"it is named from afar", has(open), onCopy, "1", "1"},
		{"an unknown one is named", has(open), other, "7", "new"},
		{"a fixed one is back", has(fixed), again, "", "1"},
		{"a hidden one is named", has(hidden), again, "1", "new"},
		{"a dismissed one again", has(dismissed(open, "No.")), again, "", "1, dismissed"},
		{"another defect on a dismissed line", has(dismissed(open, "No.")), other, "", "new"},
		{"a dismissed one is named", has(dismissed(grave, "No.")), other, "1", "1, dismissed"},
		{"a dismissed trifle is named for a crash", has(dismissed(open, "No.")), other, "1", "new"},
		{"a dismissed one is named from a copy", has(dismissed(grave, "No.")), onCopy, "1", "new"},
		{"one that was dismissed on another branch", elsewhere, again, "", "1, dismissed"},
		{"another defect on its line", elsewhere, other, "", "new"},
		{"its line among other lines", sessions.Review{Dismissals: []sessions.Dismissal{ownersDismissal(findingAt("1", "f", "x bug y", "bug"))}}, again, "", "new"},
	} {
		f, isDismissed := merge(tt.review, in, tt.report, tt.sameAs)
		got := map[bool]string{true: "new"}[f.ID == ""] + f.ID + map[bool]string{true: ", dismissed"}[isDismissed]
		if got != tt.want || f.Severity != sessions.High || f.Reports[0].Severity != sessions.High {
			t.Errorf("%s: got %s, want %s: %+v", tt.name, got, tt.want, f)
		}
	}
}

func TestUnite(t *testing.T) {
	// A finding is its agent, its severity and its line.
	for found, want := range map[string]string{
		"a high 1, a low 1":                      "1: a high; 2: a low",
		"a low 1, b high 1":                      "1: b high, a low",
		"a low 1, b high 2":                      "2: b high; 1: a low",
		"b high 1, a low 1, a high 1":            "1: b high, a high; 2: a low",
		"a high 1, a low 1, b low 1":             "1: a high; 2: a low, b low",
		"a high 1, b high 1, b low 1, c high 1":  "1: a high, b high, c high; 3: b low",
		"a low 1, a high 1, b high 1, b low 1":   "2: a high, b high; 1: a low, b low",
		"a medium 1, b medium 1, b medium 1 too": "1: a medium, b medium; 3: b medium",
	} {
		var findings []sessions.Finding
		for i, one := range strings.Split(found, ", ") {
			f, report := sessions.Finding{ID: fmt.Sprint(i + 1)}, sessions.Report{Title: one}
			_, _ = fmt.Sscan(one, &report.Agent, &report.Severity, &f.First)
			f.Last = f.First
			findings = append(findings, withReports(f, []sessions.Report{report}))
		}
		united, absorbed := unite(findings)
		var got []string
		for _, f := range united {
			var reports []string
			for _, r := range f.Reports {
				reports = append(reports, fmt.Sprint(r.Agent, " ", r.Severity))
			}
			got = append(got, f.ID+": "+strings.Join(reports, ", "))
		}
		equal(t, strings.Join(got, "; "), want)
		equal(t, len(united)+len(absorbed), len(findings))
	}
}

func TestWithDismissals(t *testing.T) {
	const words = "a bug b"
	open := findingAt("1", "f", words, "bug")
	stale, aside, twin := open, open, open
	stale.Stale, aside.Stale, aside.Aside, twin.ID = true, true, true, "2"
	owners := []sessions.Dismissal{ownersDismissal(open)}
	const isOpen, isDismissed = sessions.Open, sessions.Dismissed

	for _, tt := range []struct {
		name              string
		finding           sessions.Finding
		owners            []sessions.Dismissal
		toCaller, toOwner sessions.FindingStatus
	}{
		{"the owner's", open, owners, isDismissed, isDismissed},
		{"a caller's", dismissed(open, "No."), nil, isDismissed, isOpen},
		{"a caller's that the owner confirms", dismissed(open, "No."), owners, isDismissed, isDismissed},
		{"another finding on the line", findingAt("2", "f", words, "bug"), owners, isOpen, isOpen},
		{"the same, as another branch found it", twin, owners, isDismissed, isDismissed},
		{"its code is edited", stale, owners, isOpen, isOpen},
		{"it is reported again on the edited code", findingAt("1", "f", "a bugs b", "bug"), owners, isOpen, isOpen},
		{"its code is stashed", aside, owners, isDismissed, isDismissed},
		{"its code was already gone", stale, []sessions.Dismissal{ownersDismissal(stale)}, isDismissed, isDismissed},
	} {
		review := sessions.Review{Findings: []sessions.Finding{tt.finding}, Dismissals: tt.owners}
		if toCaller, toOwner := withDismissals(review, false)[0].Status, withDismissals(review, true)[0].Status; toCaller != tt.toCaller || toOwner != tt.toOwner {
			t.Errorf("%s: it is %s to a caller, and %s to the owner", tt.name, toCaller, toOwner)
		}
	}
}
