package review

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// These bound what a runaway model can store in one review.
const (
	maxFindings = 500
	maxReports  = 32 // of one finding
)

// tools are the two that exist only in a review's turns.
func (v *reviewer) tools() []*tool.Tool {
	return []*tool.Tool{{
		Name:        "report_finding",
		Description: "Record one defect. The quote is checked against the file, and the report is refused if it is not there.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"The file, as the change names it."},` +
			`"line":{"type":"integer","minimum":0,"description":"Where the quote starts; a removed line takes the next number. A near miss is corrected."},` +
			`"quote":{"type":"string","pattern":"\\S","maxLength":2000,"description":"The line or few adjacent lines at fault, present or removed, copied exactly but without line numbers or +/- marks."},` +
			`"severity":{"type":"string","enum":["high","medium","low"],"description":"high: data loss, a security hole, or failure in normal use. medium: failure in a rarer case. low: minor harm."},` +
			`"title":{"type":"string","pattern":"\\S","maxLength":200,"description":"What is wrong, in one line."},` +
			`"detail":{"type":"string","pattern":"\\S","maxLength":4000,"description":"What triggers it, what happens then, and the fix, in a few plain sentences."}` +
			`},"required":["path","line","quote","severity","title","detail"],"additionalProperties":false}`),
		Capability: authority.Reply,
		Locate:     func(arg string) string { return filepath.Join(v.change.diff.Top, v.pathOf(arg)) },
		Run:        tool.Typed(v.report),
	}, {
		Name:        "close_finding",
		Description: "Mark one of the open findings that you were given as fixed, once you have seen that the defect is gone.",
		Schema:      tool.NewSchema(`{"type":"object","properties":{"id":{"type":"string"}},"required":["id"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		Run:         tool.Typed(v.close),
	}}
}

type reportArgs struct {
	Path     string            `json:"path"`
	Line     int               `json:"line"`
	Quote    string            `json:"quote"`
	Severity sessions.Severity `json:"severity"`
	Title    string            `json:"title"`
	Detail   string            `json:"detail"`
}

func (v *reviewer) report(ctx context.Context, call *tool.Call, args reportArgs) (tool.Result, error) {
	file, err := v.quotable(ctx, call, v.pathOf(args.Path))
	if err != nil {
		return nil, err
	}
	var (
		place sessions.Place
		found bool
	)
	if file != nil {
		place, found = file.locate(strings.TrimSpace(args.Quote), args.Line, v.shownHunks(file))
	}
	if !found { // The answer is the same for a file that is hidden or missing.
		return nil, tool.Fail(tool.NotFound, "nothing was recorded: that quote is not in that file, nor among its removed lines. "+
			"Check the path, and copy adjacent lines exactly, without line numbers, +/- marks or \"...\"; one line is enough", nil)
	}
	source := v.change.source
	place.Quote = clean(source, place.Quote)
	title := strings.Join(strings.Fields(clean(source, args.Title)), " ")
	f := sessions.Finding{
		Status: sessions.Open, Severity: args.Severity, Place: place, Change: v.change.digest,
		Reports: []sessions.Report{{Agent: v.agent, Title: title, Detail: strings.TrimSpace(clean(source, args.Detail))}},
	}
	if f, err = v.record(ctx, f, file); err != nil {
		return nil, err
	}
	v.progress(fmt.Sprintf("reported %s:%d", place.Path, place.Line))
	text := fmt.Sprintf("Recorded as %s, at %s:%d.", f.ID, v.change.show(place.Path), place.Line)
	if f.Status == sessions.Dismissed {
		text += " A finding on these lines has been dismissed, and stays so."
	}
	return tool.Text(text), nil
}

// pathOf returns the path in the repository that a reviewer means, which may
// have written it as the reading tools do, or as git does.
func (v *reviewer) pathOf(arg string) string {
	c := v.change
	if i := slices.IndexFunc(c.files, func(f *file) bool { return f.Shown == arg }); i >= 0 {
		return c.files[i].Path
	}
	if c.changed(arg) == nil {
		if rel, err := filepath.Rel(c.diff.Top, v.Shared.Shares.Locate(arg)); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return filepath.Clean(arg)
}

// quotable returns the file that a quote is checked against: the one that the
// round read or, outside the change, what shared_read would show now. It is nil
// if there is none.
func (v *reviewer) quotable(ctx context.Context, call *tool.Call, path string) (*file, error) {
	if f := v.change.lookUp(path); f != nil && (f.Status != "" || v.shownHunks(f) != nil) {
		return f, nil
	}
	if !call.MayCall("shared_read") || !v.stillShared() {
		return nil, nil
	}
	source, err := v.source(call, filepath.Join(v.change.diff.Top, v.change.diff.Path))
	if err != nil {
		return nil, err
	}
	files, err := v.change.readUnchanged(ctx, source, path)
	return files[path], err
}

func (v *reviewer) shownHunks(f *file) []git.Hunk {
	if i := slices.IndexFunc(v.patches, func(p patch) bool { return p.file == f }); i >= 0 {
		return v.patches[i].hunks
	}
	return nil
}

// record stores a report as a new finding, or adds it to the one on its lines.
func (v *reviewer) record(ctx context.Context, report sessions.Finding, file *file) (sessions.Finding, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f, absorbed := merge(v.review.Findings, report, func(id string) bool {
		return slices.ContainsFunc(v.earlier, func(f sessions.Finding) bool { return f.ID == id })
	})
	v.applyOwnersDismissals(&f, file)
	if len(f.Reports) > maxReports || f.ID == "" && len(v.review.Findings) >= maxFindings {
		v.lost = tool.Fail(tool.TooLarge, "nothing was recorded: the review can hold no more reports; give your answer now", nil)
		return f, v.lost
	}
	return f, v.save(ctx, &f, absorbed...)
}

// save must be called with mu held.
func (v *reviewer) save(ctx context.Context, f *sessions.Finding, absorbed ...string) error {
	if err := v.claim.SaveFinding(ctx, f, absorbed...); err != nil {
		v.lost = stored.Fail(err)
		return v.lost
	}
	v.review.Findings = slices.DeleteFunc(v.review.Findings, func(f sessions.Finding) bool { return slices.Contains(absorbed, f.ID) })
	if old := v.finding(f.ID); old != nil {
		*old = *f
	} else {
		v.review.Findings = append(v.review.Findings, *f)
	}
	return nil
}

// merge joins a report to the oldest finding on its lines. That absorbs any
// other there, unless the other's id has to stay. What was fixed takes no more
// reports, and nor does a dismissal of code that has since changed.
func merge(findings []sessions.Finding, report sessions.Finding, mustStay func(id string) bool) (merged sessions.Finding, absorbed []string) {
	for _, f := range findings {
		switch {
		case f.Status == sessions.Fixed || f.Status == sessions.Dismissed && f.Stale || !overlap(f.Place, report.Place):
		case merged.ID == "":
			merged = f
		case !mustStay(f.ID) && f.Status == merged.Status:
			merged, absorbed = join(merged, f), append(absorbed, f.ID)
		}
	}
	if merged.ID == "" {
		return report, nil
	}
	return join(merged, report), absorbed
}

func join(f, other sessions.Finding) sessions.Finding {
	switch {
	case f.Stale:
		f.Place, f.Stale = other.Place, false
	case f.Status == sessions.Dismissed: // It must not grow over lines that nobody dismissed.
	case f.Removed == other.Removed:
		f.First, f.Last = min(f.First, other.First), max(f.Last, other.Last)
	}
	if other.Severity.Rank() > f.Severity.Rank() {
		f.Severity = other.Severity
	}
	f.Change, f.Reports = other.Change, slices.Clone(f.Reports)
	for _, report := range other.Reports {
		if !slices.Contains(f.Reports, report) {
			f.Reports = append(f.Reports, report)
		}
	}
	return f
}

type closeArgs struct {
	ID string `json:"id"`
}

func (v *reviewer) close(ctx context.Context, _ *tool.Call, args closeArgs) (tool.Result, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f := v.finding(args.ID)
	switch {
	case f == nil || f.Status == sessions.Dismissed || v.change.lookUp(f.Path) == nil:
		return nil, tool.Fail(tool.NotFound, "no open finding has that id; use one from the list of open findings", nil)
	case f.Change == v.change.digest:
		return nil, tool.Fail(tool.InvalidValue, "that finding was reported against the code as it is now, so it stays open; if you think it wrong, say why in your answer", nil)
	}
	fixed := *f
	fixed.Status = sessions.Fixed
	if err := v.save(ctx, &fixed); err != nil {
		return nil, err
	}
	v.progress("closed " + fixed.ID)
	return tool.Text("Closed."), nil
}
