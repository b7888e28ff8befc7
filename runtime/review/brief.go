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
func brief(c *change, review sessions.Review, agentID string, patches []patch) briefing {
	b := briefing{
		title:       fmt.Sprintf("Review the change to %s, round %d", c.mask(filepath.Base(c.diff.Top)), review.Round),
		conventions: c.conventions,
		reminders:   remind(c, review.Findings, patches),
		skipped:     c.listSkipped(),
	}
	switch {
	case c.diff.To != "":
		b.advice += fmt.Sprintf("\nIt ends at commit %s. The working tree may differ, so give that to shared_read as rev.", c.diff.To.Short())
	case c.diff.Staged:
		b.advice += "\nIt is what is staged. The reading tools show the working tree, which may differ."
	}
	if len(review.Seen[agentID]) > 0 {
		b.advice += "\nWhat an earlier round finished is left out. Read it if you need it."
	}
	if slices.ContainsFunc(review.Findings, func(f sessions.Finding) bool { return f.Status == sessions.Open }) {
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

// remind leaves out whatever is in a file that is now hidden.
func remind(c *change, findings []sessions.Finding, patches []patch) (reminders []reminder) {
	type facts struct {
		ID     string `json:"id,omitempty"`
		Path   string `json:"path"`
		Line   int    `json:"line"`
		Quote  string `json:"quote"`
		Stale  bool   `json:"code_edited_since_reported,omitempty"`
		Title  string `json:"title"`
		Detail string `json:"detail,omitempty"`
		Reason string `json:"reason,omitempty"`
	}
	add := func(p sessions.Place, f facts) {
		f.Path, f.Line, f.Quote = c.show(p.Path), p.Line, tool.Clip(p.Quote, maxReminded)
		line, _ := tool.Marshal(f) // Strings and numbers always marshal.
		reminders = append(reminders, reminder{path: p.Path, isOpen: f.ID != "", line: string(line) + "\n"})
	}
	for _, f := range findings {
		switch first := f.Reports[0]; {
		case f.Hidden || c.lookUp(f.Path) == nil:
		case f.Status == sessions.Open:
			add(f.Place, facts{ID: f.ID, Stale: f.Stale, Title: first.Title, Detail: tool.Clip(first.Detail, maxReminded)})
		case f.Status == sessions.Dismissed && !f.ByOwner:
			add(f.Place, facts{Stale: f.Stale, Title: first.Title, Reason: f.Reason})
		}
	}
	for _, p := range patches {
		for _, d := range c.dismissalsIn(p.file) {
			add(d.Place, facts{Title: d.Title, Reason: d.Reason})
		}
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
