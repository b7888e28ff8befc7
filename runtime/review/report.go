package review

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/mask"
	"openprogram.internal/runtime/internal/notebook"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const reportName = "report_finding"

// These bound what a runaway model can store in one review.
const (
	maxFindings = 500 // that are open in one change
	maxReports  = 32  // of one finding

	// A longer text is cut to so many characters.
	maxTitle  = 200
	maxQuote  = 2000
	maxDetail = 4000
	// A longer fix is dropped, since half of one would mislead.
	maxFix = 8000 // bytes
)

func (t *turn) reportTool() *tool.Tool {
	return &tool.Tool{
		Name:        reportName,
		Description: "Record one defect.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"path":{"type":"string"},` +
			`"line":{"type":"integer","minimum":0,"description":"Where the quote starts."},` +
			`"quote":{"type":"string","pattern":"\\S","description":"The line or few adjacent lines at fault, present or removed, copied exactly, without numbers or +/- marks."},` +
			`"severity":{"type":"string","enum":["high","medium","low"]},` +
			`"title":{"type":"string","pattern":"\\S","description":"What is wrong, in one line."},` +
			`"detail":{"type":"string","description":"The trigger, the harm and the remedy, briefly."},` +
			`"fix":{"type":"string","description":"Whole lines, indented, to put in place of the quoted ones, if that alone fixes it."},` +
			`"same_as":{"type":"string","description":"The id of an earlier finding that is this very defect."}` +
			`},"required":["path","line","quote","severity","title","detail"],"additionalProperties":false}`),
		Capability: authority.Reply,
		Locate:     func(arg string) string { return filepath.Join(t.change.diff.Top, t.pathOf(arg)) },
		Repair:     repairReport,
		Run:        tool.Typed(t.reportFinding),
	}
}

type reportArgs struct {
	Path     string            `json:"path,omitempty"`
	Line     int               `json:"line"`
	Quote    string            `json:"quote"`
	Severity sessions.Severity `json:"severity"`
	Title    string            `json:"title"`
	Detail   string            `json:"detail"`
	Fix      string            `json:"fix,omitempty"`
	SameAs   string            `json:"same_as,omitempty"`
}

// repairReport keeps a slip that has one meaning from costing a finding. What is
// still missing afterwards, the schema refuses.
func repairReport(arguments json.RawMessage) json.RawMessage {
	var args reportArgs
	_ = json.Unmarshal(arguments, &args) // It passes over unknown fields, and those of the wrong type.
	switch args.Severity = sessions.Severity(strings.ToLower(strings.TrimSpace(string(args.Severity)))); args.Severity {
	case "critical", "blocker", "severe", "major":
		args.Severity = sessions.High
	case "moderate":
		args.Severity = sessions.Medium
	case "minor", "trivial", "nit", "info":
		args.Severity = sessions.Low
	}
	args.Line, args.Title, args.Detail = max(args.Line, 0), cmp.Or(args.Title, args.Detail), cmp.Or(args.Detail, args.Title)
	repaired, _ := json.Marshal(args) // It holds only strings and a number.
	return repaired
}

// A reportKey tells a further defect from a report that was only repeated.
type reportKey struct {
	path, title string
	line        int
}

// noteRefusal hears of every call that has failed.
func (t *turn) noteRefusal(call sessions.Call) {
	if call.Name == reportName {
		var args reportArgs
		_ = json.Unmarshal(call.Arguments, &args) // They may be why it failed.
		t.refused[reportKey{path: t.pathOf(args.Path), title: t.titleOf(args)}] = true
	}
}

func (t *turn) titleOf(args reportArgs) string {
	return cut(oneLine(t.change.mask(args.Title)), maxTitle)
}

func (t *turn) reportFinding(ctx context.Context, call *tool.Call, args reportArgs) (tool.Result, error) {
	file, err := t.quotable(ctx, call, t.pathOf(args.Path))
	if err != nil {
		return nil, err
	}
	place, found := t.findQuote(file, args)
	if !found { // The answer is the same for a file that is hidden or missing.
		return nil, tool.Fail(tool.NotFound, "nothing was recorded: that quote is not in that file, nor among its removed lines. "+
			"Check the path, and copy adjacent lines exactly, without line numbers, +/- marks or \"...\"; one line is enough", nil)
	}
	c := t.change
	place.Quote = c.mask(place.Quote)
	title, detail := t.titleOf(args), cut(strings.TrimSpace(c.mask(args.Detail)), maxDetail)
	report := sessions.Finding{
		Place: place, Mentions: c.mentionedIn(title+" "+detail+" "+args.Fix, t.quoted),
		Reports: []sessions.Report{{Agent: t.agent, Severity: args.Severity, Quote: place.Quote, Title: title, Detail: detail}},
	}
	report.Reports[0].Fix = usableFix(c.mask(args.Fix), args.Quote, place)
	if place.Outside {
		report.Causes = t.part.paths()
	}
	key := reportKey{place.Path, title, place.Line}
	t.unstored[key] = true

	t.mu.Lock()
	defer t.mu.Unlock()
	f, isDismissed := merge(t.review, file, report, args.SameAs)
	isNew := f.ID == ""
	if isNew && countUnfixed(t.review.Findings) >= maxFindings {
		return nil, tool.Fail(tool.TooLarge, "nothing was recorded: the review can hold no more findings; finish now, with the count of those that were recorded", nil)
	}
	if f.Path != file.Path {
		file = c.lookUp(f.Path)
	}
	f = c.confirm(f, file)
	if err := t.saveFinding(ctx, &f); err != nil {
		return nil, err
	}
	if isNew {
		t.found = append(t.found, f.ID)
	}
	delete(t.unstored, key)
	t.recorded[key] = true
	t.call.Progress(Reported{Agent: t.agent, Path: place.Path, Line: place.Line})
	text := fmt.Sprintf("Recorded as %s, at %s:%d.", f.ID, c.show(place.Path), place.Line)
	if isDismissed {
		text += " That finding has been dismissed, and stays so."
	}
	return tool.Text(text), nil
}

// usableFix drops one that would do harm in place of the lines that were found: they are gone,
// fewer than were quoted, masked, or a notebook's JSON.
func usableFix(fix, quote string, found sessions.Place) string {
	lines := func(quote string) int { return strings.Count(strings.Trim(quote, "`\n\t "), "\n") }
	if len(fix) > maxFix || found.Removed || lines(found.Quote) < lines(quote) || strings.Contains(fix, mask.Text) || notebook.Is(found.Path) {
		return ""
	}
	return strings.TrimRight(fix, "\n\t ")
}

func countUnfixed(findings []sessions.Finding) (n int) {
	for _, f := range findings {
		if f.Status != sessions.Fixed && !f.Aside {
			n++
		}
	}
	return n
}

// cut returns at most so many characters.
func cut(text string, most int) string { return fmt.Sprintf("%.*s", most, text) }

// findQuote takes the first spelling of a quote that is in the file, which may be nil.
func (v *reviewer) findQuote(f *file, args reportArgs) (sessions.Place, bool) {
	if f == nil {
		return sessions.Place{}, false
	}
	quotes := spellings(cut(args.Quote, maxQuote), f.NotUTF8)
	if notebook.Is(f.Path) { // The model may have quoted a cell's code, and not its JSON.
		quotes = append(quotes, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n","`).Replace(strings.TrimSpace(quotes[1])))
	}
	for _, quote := range quotes {
		if place, found := anchor.Find(f.code(), strings.TrimSpace(quote), args.Line, v.sentHunks(f)); found {
			return place, true
		}
	}
	return sessions.Place{}, false
}

// spellings are a quote as it was given, and then without backticks, or the numbers and marks
// of a part. Where a file's letters were guessed the model may know better, or may garble
// them, so the last spelling is the longest stretch that has none.
func spellings(quote string, notUTF8 bool) []string {
	bare := regexp.MustCompile("\\A```\\w*\n|\\A`+|`+\\s*\\z").ReplaceAllString(quote, "")
	bare = regexp.MustCompile(`(?m)^ *(\d+ +[+-] |\d+(\t|   |: )|[+-])`).ReplaceAllString(bare, "")
	stretches := strings.FieldsFunc(bare, func(r rune) bool { return r > unicode.MaxASCII })
	if !notUTF8 || len(stretches) == 0 {
		return []string{quote, bare}
	}
	longest := slices.MaxFunc(stretches, func(a, b string) int { return cmp.Compare(len(oneLine(a)), len(oneLine(b))) })
	return []string{quote, bare, longest}
}

// pathOf returns the path in the repository that a reviewer means, which may
// have written it as the reading tools do, or as git does.
func (v *reviewer) pathOf(arg string) string {
	c := v.change
	if i := slices.IndexFunc(c.files, func(f *file) bool { return f.Shown == arg }); i >= 0 {
		return c.files[i].Path
	}
	if c.changed(arg) == nil {
		if rel, err := filepath.Rel(c.diff.Top, v.Shares.Locate(arg)); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return filepath.Clean(arg)
}

// quotable returns the file that a quote is checked against: the one that the
// round read or, outside the change, what shared_read would show now. It is nil
// if there is none.
func (v *reviewer) quotable(ctx context.Context, call *tool.Call, path string) (*file, error) {
	if f := v.change.lookUp(path); f != nil && f.isChanged() {
		return f, nil
	}
	if !call.MayCall(readTool) || !v.stillShared() {
		return nil, nil
	}
	c := v.change
	source, err := v.source(call, filepath.Join(c.diff.Top, c.selection.paths[0]))
	if err != nil {
		return nil, err
	}
	source.Index = c.source.Index
	files, err := checkout.Look(ctx, source, func(ctx context.Context, repo *checkout.Checkout) (map[string]*file, error) {
		return c.readUnchanged(ctx, repo, c.diff.Span, []string{path})
	})
	return files[path], err
}

func (v *reviewer) sentHunks(f *file) []git.Hunk {
	if i := slices.IndexFunc(v.patches, func(p patch) bool { return p.file == f }); i >= 0 {
		return v.patches[i].hunks
	}
	return nil
}

func (v *reviewer) closeTool() *tool.Tool {
	return &tool.Tool{
		Name:        "close_finding",
		Description: "Mark an open finding as fixed, once you have seen that it is.",
		Schema:      tool.NewSchema(`{"type":"object","properties":{"id":{"type":"string"}},"required":["id"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		Run:         tool.Typed(v.closeFinding),
	}
}

type closeArgs struct {
	ID string `json:"id"`
}

func (v *reviewer) closeFinding(ctx context.Context, _ *tool.Call, args closeArgs) (tool.Result, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f := byID(withDismissals(v.review, true), args.ID)
	switch {
	case f == nil || f.Aside || f.Hidden || v.change.lookUp(f.Path) == nil || f.Status != sessions.Fixed && !awaitsFix(*f):
		return nil, tool.Fail(tool.NotFound, "no open finding has that id; use one from the list of open findings", nil)
	case f.Status == sessions.Fixed: // Another reviewer was first.
		return tool.Text("Closed."), nil
	case !v.change.mayHaveFixed(*f):
		return nil, tool.Fail(tool.InvalidValue, "that finding was reported against the code as it is now, so it stays open; if you think it wrong, say why in your summary", nil)
	}
	fixed := v.change.closed(*f)
	if err := v.saveFinding(ctx, &fixed); err != nil {
		return nil, err
	}
	v.call.Progress(Closed{Agent: v.agent, FindingID: fixed.ID})
	return tool.Text("Closed."), nil
}

// saveFinding stores f at once. It must be called with mu held.
func (v *reviewer) saveFinding(ctx context.Context, f *sessions.Finding) error {
	if err := v.claim.SaveFinding(ctx, f); err != nil {
		return stored.Fail(err)
	}
	if old := byID(v.review.Findings, f.ID); old != nil {
		*old = *f
	} else {
		v.review.Findings = append(v.review.Findings, *f)
	}
	return nil
}
