package review

import (
	"testing"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/sessions"
)

func TestRecall(t *testing.T) {
	const before = "a bug b"
	open := findingAt("1", "f", before, "bug")
	stale, fixed := open, open
	stale.Stale, fixed.Status = true, sessions.Fixed
	owners := []sessions.Dismissal{{Place: open.Place, Reason: "Intended."}}
	renamed := modified("g", "", before)
	renamed.OldPath = "f"

	for _, tt := range []struct {
		name          string
		file          checkout.File
		earlier, want sessions.Finding
		owners        []sessions.Dismissal
		callers       []Dismissal
	}{
		{name: "its code moves", file: modified("f", "", "x y a bug b"), earlier: open, want: findingAt("1", "f", "x y a bug b", "bug")},
		{name: "its code is edited", file: modified("f", "", "a fix b"), earlier: open, want: stale},
		{name: "its file cannot be seen", file: modified("other", "", "x"), earlier: open, want: open},
		{name: "the owner dismisses it", file: modified("f", "", before), owners: owners, earlier: open, want: dismissed(open, "Intended.", true)},
		{name: "that follows a rename", file: renamed, owners: owners, earlier: open, want: dismissed(findingAt("1", "g", before, "bug"), "Intended.", true)},
		{name: "that is withdrawn", file: modified("f", "", before), earlier: dismissed(open, "Intended.", true), want: open},
		{name: "that ends with its code", file: modified("f", "", "a fix b"), owners: owners, earlier: dismissed(open, "Intended.", true), want: stale},
		{name: "that is for its own lines", file: modified("f", "", before), owners: owners, earlier: findingAt("1", "f", before, "a"), want: findingAt("1", "f", before, "a")},
		{name: "the caller dismisses it", file: modified("f", "", before), callers: []Dismissal{{"1", "See " + secret}}, earlier: open, want: dismissed(open, "See [redacted]", false)},
		{name: "what is fixed stays so", file: modified("f", "", before), owners: owners, callers: []Dismissal{{"1", "No."}}, earlier: fixed, want: fixed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := changeOf(tt.file)
			c.dismissals = tt.owners
			got, err := recall(c, []sessions.Finding{tt.earlier}, tt.callers)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, got, []sessions.Finding{tt.want})
		})
	}
	if _, err := recall(changeOf(), []sessions.Finding{open}, []Dismissal{{ID: "2"}}); err == nil {
		t.Error("an unknown finding was dismissed")
	}
}

func TestADismissalDoesNotSpread(t *testing.T) {
	const words = "a intended b defect c"
	intended, defect, wide := findingAt("1", "f", words, "intended"), findingAt("2", "f", words, "defect"), findingAt("", "f", words, "intended b defect")

	joined, _ := merge([]sessions.Finding{dismissed(intended, "Fine.", false)}, wide, "", nil)
	if next, _ := merge([]sessions.Finding{joined}, defect, "", nil); next.Status != sessions.Open {
		t.Error("a wide report has carried a dismissal to a later one on other lines")
	}

	owners := []sessions.Dismissal{{Place: intended.Place}}
	joined, _ = merge([]sessions.Finding{defect}, wide, "", nil)
	if applyDismissals(joined, owners).Status != sessions.Open {
		t.Error("a wide report has carried the owner's dismissal to an open finding on other lines")
	}
	if applyDismissals(wide, owners).Status != sessions.Dismissed {
		t.Error("a report that quotes the dismissed line is open")
	}
}
