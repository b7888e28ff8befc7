package review

import (
	"cmp"
	"slices"

	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const maxReminded = 500 // bytes of a quote, and of a report's detail

// A reminder is a line of JSON about an open finding, or about a dismissal.
type reminder struct {
	path   string
	isOpen bool
	line   string
}

// remind tells of the findings that this change gave rise to, and of the owner's
// dismissals in the patches. It leaves out whatever is in a file that is now hidden.
func remind(c *change, review sessions.Review, patches []patch) (reminders []reminder) {
	type report struct {
		Title  string `json:"title"`
		Detail string `json:"detail,omitempty"`
	}
	type facts struct {
		ID    string `json:"id"`
		Path  string `json:"path"`
		Line  int    `json:"line"`
		Quote string `json:"quote"`
		Stale bool   `json:"code_edited_since_reported,omitempty"`
		report
		More   []report `json:"further_reports,omitempty"`
		Reason string   `json:"reason,omitempty"`
	}
	findings := withDismissals(review, true)
	for _, p := range patches {
		findings = append(findings, dismissedElsewhere(review, p.file)...)
	}
	for _, f := range findings {
		if f.Status == sessions.Fixed || f.Aside || f.Hidden || c.lookUp(f.Path) == nil {
			continue
		}
		var reports []report
		for _, r := range f.Reports {
			if !awaitsFix(f) {
				r.Detail = ""
			}
			reports = append(reports, report{r.Title, tool.Clip(r.Detail, maxReminded)})
		}
		told := facts{f.ID, c.show(f.Path), f.Line, tool.Clip(f.Quote, maxReminded), f.Stale, reports[0], reports[1:], f.Reason}
		if awaitsFix(f) {
			told.Reason = ""
		}
		line, _ := tool.Marshal(told) // Strings and numbers always marshal.
		reminders = append(reminders, reminder{path: f.Path, isOpen: awaitsFix(f), line: string(line) + "\n"})
	}
	return reminders
}

// remindersWithin lists as many as fit, those in the part's own files first. A
// fix may be in another file than its finding, so the others come too.
func (b briefing) remindersWithin(room int, p part) (open, dismissed string) {
	rank := func(r reminder) int {
		if p.has(r.path) {
			return 0
		}
		return 1
	}
	for _, r := range slices.SortedStableFunc(slices.Values(b.reminders), func(a, b reminder) int { return cmp.Compare(rank(a), rank(b)) }) {
		switch {
		case len(open)+len(dismissed)+len(r.line) > room:
		case r.isOpen:
			open += r.line
		default:
			dismissed += r.line
		}
	}
	return open, dismissed
}
