package review

import (
	"slices"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// dismissForCaller stores a caller's reasons in the findings.
func dismissForCaller(findings []sessions.Finding, dismiss []Dismissal, mask func(string) string) error {
	for _, d := range dismiss {
		f := byID(findings, d.ID)
		if f == nil {
			return tool.Fail(tool.NotFound, "dismiss takes the ids of findings in this branch's review, and one is not; nothing was changed", nil)
		}
		if f.Status == sessions.Open {
			f.Status, f.Reason = sessions.Dismissed, mask(d.Reason)
		}
	}
	return nil
}

// withDismissals returns a review's findings with the owner's dismissals applied, each to
// its own finding, and while the code is as it was. Only those hold for the owner, to whom
// a caller's leaves a finding open, with its reason.
func withDismissals(review sessions.Review, forOwner bool) []sessions.Finding {
	findings := slices.Clone(review.Findings)
	for i, f := range findings {
		if f.Status == sessions.Fixed {
			findings[i].Reason = ""
		} else if forOwner {
			findings[i].Status = sessions.Open
		}
	}
	for _, d := range review.Dismissals {
		f := subjectOf(d, findings)
		if f != nil && f.Status != sessions.Fixed && anchor.SameCode(d.Place, f.Place) && (d.Stale || !f.Stale || f.Aside) {
			f.Status, f.Reason = sessions.Dismissed, d.Reason
		}
	}
	return findings
}

// subjectOf returns the finding that a dismissal is of, or nil. Another branch's review
// may have found it too, under another id.
func subjectOf(d sessions.Dismissal, findings []sessions.Finding) *sessions.Finding {
	if f := byID(findings, d.FindingID); f != nil {
		return f
	}
	for i, f := range findings {
		if f.Path == d.Path && f.Reports[0].Title == d.Title && anchor.Alike(d.Place, f.Place) {
			return &findings[i]
		}
	}
	return nil
}

// dismissedElsewhere returns, as findings, what the owner has dismissed in other reviews
// of code that a file has.
func dismissedElsewhere(review sessions.Review, in *file) (findings []sessions.Finding) {
	for _, d := range review.Dismissals {
		if d.Path != in.Path && d.Path != in.OldPath || subjectOf(d, review.Findings) != nil {
			continue
		}
		if place, found := anchor.FollowClosely(in.code(), d.Place); found {
			findings = append(findings, sessions.Finding{
				ID: d.FindingID, Status: sessions.Dismissed, Severity: d.Severity, Reason: d.Reason, Place: place, Hidden: d.Hidden,
				Reports: []sessions.Report{{Quote: d.Quote, Title: d.Title}},
			})
		}
	}
	return findings
}

// awaitsFix reports whether a reviewer may close a finding, as the owner sees it. One that
// a caller has dismissed must have been edited, or the caller's reason could talk it shut.
func awaitsFix(f sessions.Finding) bool {
	return f.Status == sessions.Open && (f.Reason == "" || f.Stale)
}
