package review

import (
	"path"
	"slices"
	"strings"

	"openprogram.internal/sessions"
)

// conceal marks what a stored review holds of files that have been hidden since it
// read them. Their findings keep their status, so hiding a file passes nothing.
func conceal(review *sessions.Review, hides func(path string) bool) {
	wasShown := false
	for i, f := range review.Findings {
		if !f.Hidden && (hides(f.Path) || slices.ContainsFunc(f.Mentions, hides)) {
			review.Findings[i].Hidden, wasShown = true, true
		}
	}
	for i, d := range review.Dismissals {
		if slices.ContainsFunc(d.Mentions, hides) {
			review.Dismissals[i].Hidden = true
		}
	}
	for _, part := range review.Parts {
		wasShown = wasShown || !part.Withheld && slices.ContainsFunc(part.Paths, hides)
	}
	review.Unreviewed = slices.DeleteFunc(review.Unreviewed, func(u sessions.Unreviewed) bool {
		if !hides(u.Path) {
			return false
		}
		review.Files, review.Hidden, review.HiddenPaths = review.Files-1, review.Hidden+1, append(review.HiddenPaths, u.Path)
		wasShown = true
		return true
	})
	for i, s := range review.Skipped {
		review.Skipped[i].Hidden = s.Hidden || hides(s.Path)
	}
	for _, paths := range []*[]string{&review.NotUTF8, &review.CutRules, &review.UnreadableRules} {
		*paths = slices.DeleteFunc(slices.Clone(*paths), hides)
	}
	for i := range review.Parts {
		review.Parts[i].Withheld = review.Parts[i].Withheld || wasShown
	}
}

// mentionedIn returns the first few of the changed files and some others whose names are in
// a text, which may then quote them.
func (c *change) mentionedIn(text string, others []string) []string {
	const few = 16
	paths := slices.Clone(others)
	for _, f := range c.files {
		paths = append(paths, f.Path)
	}
	paths = distinct(slices.DeleteFunc(paths, func(name string) bool { return !strings.Contains(text, path.Base(name)) }))
	return paths[:min(len(paths), few)]
}

// withoutText returns a hidden finding as it may be shown. What reviewers
// said of the code would give it away as surely as the quote.
func withoutText(f sessions.Finding) sessions.Finding {
	return sessions.Finding{
		ID: f.ID, Status: f.Status, Severity: f.Severity, Hidden: true, Aside: f.Aside, Place: sessions.Place{Path: f.Path, Line: f.Line},
		Reports: []sessions.Report{{
			Agent: f.Reports[0].Agent, Title: "A finding about a file that is now hidden",
			Detail: "Its text is withheld, and no reviewer can close it. Dismiss it once it is dealt with.",
		}},
	}
}
