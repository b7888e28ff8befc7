package review

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const (
	// The conventions may take this fraction of a part, and so may the reminders.
	briefingShare = 4
	skippedShare  = 16
	maxReminded   = 500 // bytes of a quote, and of a report's detail

	cutNotice = "\n[Cut to fit. shared_read has the rest.]"
)

// A briefing is what one reviewer is told besides the change. It has nothing of
// the current round, so that agreement between reviewers means something.
type briefing struct {
	// title opens each prompt, and so names its session. advice ends it.
	title, advice string
	conventions   []agent.Attachment
	reminders     []reminder
	// skipped names the changed files that no reviewer is sent.
	skipped string
}

// A reminder is a line of JSON about an open finding, or about a dismissal.
type reminder struct {
	path   string
	isOpen bool
	line   string
}

// brief returns the briefing for an agent that is to be sent the patches.
func brief(c *change, review sessions.Review, patches []patch) briefing {
	b := briefing{
		title:       fmt.Sprintf("Review the change to %s, round %d", c.mask(filepath.Base(c.diff.Top)), review.Round),
		conventions: c.conventions,
		reminders:   remind(c, review, patches),
		skipped:     c.listSkipped(),
	}
	switch {
	case c.diff.To != "":
		b.advice += fmt.Sprintf("\nIt ends at commit %s. The working tree may differ, so give that to shared_read as rev.", c.diff.To.Short())
	case c.diff.Staged:
		b.advice += "\nIt is what is staged. The reading tools show the working tree, which may differ."
	}
	if slices.ContainsFunc(c.files, (*file).isFinished) || slices.ContainsFunc(patches, func(p patch) bool { return p.since != "" }) {
		b.advice += "\nWhat an earlier round finished is left out. Read it if you need it."
	}
	if slices.ContainsFunc(b.reminders, func(r reminder) bool { return r.isOpen }) {
		b.advice += "\nCheck each open finding against the code as it is now. Call close_finding if it is fixed, and otherwise leave it. Then look for new defects."
	}
	if review.Focus != "" {
		b.advice += "\n\nThe author says: " + review.Focus
	}
	return b
}

func (c *change) listSkipped() string {
	var list strings.Builder
	for _, g := range Fold(slices.DeleteFunc(slices.Clone(c.skipped), func(s sessions.Skipped) bool { return s.Hidden })) {
		if g.Files > 1 {
			fmt.Fprintf(&list, "%s/ (%d files, %s)\n", c.show(g.Path), g.Files, g.Reason)
		} else {
			fmt.Fprintf(&list, "%s (%s)\n", c.show(g.Path), g.Reason)
		}
	}
	return list.String()
}

// skippedWithin lists as many as fit in their share of a part.
func (b briefing) skippedWithin(room int) string {
	const more = "[and more]\n"
	if room /= skippedShare; len(b.skipped) <= room {
		return b.skipped
	}
	head := b.skipped[:max(room-len(more), 0)]
	return head[:strings.LastIndexByte(head, '\n')+1] + more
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

// text is that of the prompt for one of so many parts.
func (b briefing) text(number, of int) string {
	if of <= 1 {
		return b.title + "." + b.advice
	}
	return fmt.Sprintf("%s, part %d of %d.\nThe other parts are reviewed separately.%s", b.title, number, of, b.advice)
}

// attachments returns a part with its briefing, for a turn that has room for so
// many bytes. What all parts have in common comes first, which a cache can reuse.
func (b briefing) attachments(p part, room int) []agent.Attachment {
	attachments := b.conventionsWithin(room / briefingShare)
	open, dismissed := b.remindersWithin(room/briefingShare, p)
	for _, a := range []struct{ title, text string }{
		{"Also changed, and needing no review; read one only if you need it", b.skippedWithin(room)},
		{"Open findings", open},
		{"Dismissed findings, not to be reported again", dismissed},
		{"The change", p.text()},
	} {
		if a.text != "" {
			attachments = append(attachments, agent.Attachment{Title: a.title, Content: tool.Text(a.text)})
		}
	}
	return attachments
}

// size is the most that the briefing takes of a turn's room.
func (b briefing) size(room int) int {
	reminders := 0
	for _, r := range b.reminders {
		reminders += len(r.line)
	}
	return size(b.conventionsWithin(room/briefingShare)) + len(b.skippedWithin(room)) + min(reminders, room/briefingShare)
}

func (b briefing) conventionsWithin(room int) []agent.Attachment {
	files := slices.Clone(b.conventions)
	if size(files) <= room {
		return files
	}
	for i, f := range files {
		if text, limit := f.Content[0].Text, room/len(files); len(text) > limit {
			files[i].Content = tool.Text(tool.Clip(text, limit-len(cutNotice)) + cutNotice)
		}
	}
	return files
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

func size(attachments []agent.Attachment) (bytes int) {
	for _, a := range attachments {
		bytes += len(a.Content[0].Text)
	}
	return bytes
}
