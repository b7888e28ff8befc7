package review

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

//go:embed instructions.md
var instructions string

const (
	// The conventions may take this fraction of a part, and so may the open
	// findings and the dismissals together.
	briefingShare = 4
	maxRecalled   = 500 // bytes of a report's detail

	cutNotice = "\n[Cut to fit. shared_read has the rest.]"
)

// prompt asks for the review of one part. Its first line is the session's title.
func (v *reviewer) prompt(number, of int, attachments []agent.Attachment) agent.Prompt {
	v.mu.Lock()
	defer v.mu.Unlock()
	diff, where := v.change.diff, ""
	if of > 1 {
		where = fmt.Sprintf("part %d of %d: ", number, of)
	}
	text := fmt.Sprintf("Review the change to %s, round %d", clean(v.change.source, filepath.Base(diff.Top)), v.review.Round)
	if of > 1 {
		text += fmt.Sprintf(", part %d of %d.\nThe other parts are reviewed separately", number, of)
	}
	text += "."
	switch {
	case diff.To != "":
		text += fmt.Sprintf("\nIt ends at commit %s. The working tree may differ, so give that to shared_read as rev.", diff.To.Short())
	case diff.Staged:
		text += "\nIt is what is staged. The reading tools show the working tree, which may differ."
	}
	if v.resumes {
		text += "\nWhat an earlier round finished is left out. Read it if you need it."
	}
	if slices.ContainsFunc(v.earlier, func(f sessions.Finding) bool { return f.Status == sessions.Open }) {
		text += "\nCheck each open finding against the code as it is now. Call close_finding if it is fixed, and otherwise leave it. Then look for new defects."
	}
	if v.review.Focus != "" {
		text += "\n\nThe author says: " + v.review.Focus
	}
	return agent.Prompt{
		Caller: v.call.Caller, Agent: v.agent, Text: text, Effort: model.Effort(v.review.Effort),
		Attachments: attachments, WholeAttachments: true,
		Instructions: strings.TrimSpace(instructions), Tools: v.tools(), ReadOnly: true,
		Progress: func(e tool.Event) { v.progress(where + e.String()) },
	}
}

// attachments start with what all parts have in common, which a cache can reuse.
func (v *reviewer) attachments(p part, room int) []agent.Attachment {
	attachments := v.conventionsWithin(room / briefingShare)
	open, dismissed := v.history(p, room/briefingShare)
	for _, a := range []struct{ title, text string }{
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

// briefingSize is the most that a part's attachments hold besides the change.
func (v *reviewer) briefingSize(room int) int {
	history := 0
	for _, e := range v.entries() {
		history += len(e.row)
	}
	return size(v.conventionsWithin(room/briefingShare)) + min(history, room/briefingShare)
}

func (v *reviewer) conventionsWithin(room int) []agent.Attachment {
	files := slices.Clone(v.conventions)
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

// An entry tells a reviewer of an earlier finding, or of a dismissal.
type entry struct {
	path   string
	isOpen bool
	row    string
}

// entries leaves out whatever is in a file that is now hidden.
func (v *reviewer) entries() (entries []entry) {
	add := func(id string, p sessions.Place, stale bool, title, detail, reason string) {
		row, _ := tool.Marshal(struct { // Strings and numbers always marshal.
			ID      string `json:"id,omitempty"`
			Path    string `json:"path"`
			Line    int    `json:"line"`
			Quote   string `json:"quote"`
			Changed bool   `json:"code_edited_since_reported,omitempty"`
			Title   string `json:"title"`
			Detail  string `json:"detail,omitempty"`
			Reason  string `json:"reason,omitempty"`
		}{id, v.change.show(p.Path), p.Line, tool.Clip(p.Quote, maxRecalled), stale, title, tool.Clip(detail, maxRecalled), reason})
		entries = append(entries, entry{p.Path, id != "", string(row) + "\n"})
	}
	for _, f := range v.earlier {
		title := f.Reports[0].Title
		switch {
		case v.change.lookUp(f.Path) == nil:
		case f.Status == sessions.Open:
			add(f.ID, f.Place, f.Stale, title, f.Reports[0].Detail, "")
		case f.Status == sessions.Dismissed && !f.ByOwner:
			add("", f.Place, f.Stale, title, "", f.Reason)
		}
	}
	for _, p := range v.patches {
		for _, d := range v.dismissedIn(p.file) {
			add("", d.Place, false, d.Title, "", d.Reason)
		}
	}
	return entries
}

// history lists as many entries as fit, those in the part's own files first. A
// fix may be in another file than its finding, so the others come too.
func (v *reviewer) history(p part, room int) (open, dismissed string) {
	rank := func(e entry) int {
		if slices.ContainsFunc(p, func(p piece) bool { return p.file.Path == e.path }) {
			return 0
		}
		return 1
	}
	entries := v.entries()
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(rank(a), rank(b)) })
	for _, e := range entries {
		switch {
		case len(open)+len(dismissed)+len(e.row) > room:
		case e.isOpen:
			open += e.row
		default:
			dismissed += e.row
		}
	}
	return open, dismissed
}
