package review

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

//go:embed instructions.md
var instructions string

// These bound what a runaway model can store in one review.
const (
	maxFindings = 500
	maxReports  = 32 // of one finding
)

// errOverflow means that the model refused a part as too long, and that one of
// half the size is worth trying.
var errOverflow = errors.New("the part does not fit")

// prompt asks for the review of one of so many parts.
func (v *reviewer) prompt(number, of int, attachments []agent.Attachment) agent.Prompt {
	return agent.Prompt{
		Caller: v.call.Caller, Agent: v.agent, Effort: model.Effort(v.review.Effort),
		Instructions: strings.TrimSpace(instructions), Text: v.briefing.text(number, of),
		Attachments: attachments, WholeAttachments: true,
		Tools: v.tools(), ReadOnly: true,
		Progress: func(e tool.Event) { v.call.Progress(Working{Agent: v.agent, Part: number, Parts: of, Event: e}) },
	}
}

// room returns how many bytes a part and its briefing may take.
func (v *reviewer) room(job *agent.Job) int {
	return min(max(job.Room(v.prompt(1, 1, nil)), minRoom), maxRoom)
}

// ask runs one part's turn, and records how it ended.
func (v *reviewer) ask(ctx context.Context, job *agent.Job, prompt agent.Prompt, p part) (finished bool, _ error) {
	if !v.stillShared() {
		return false, errors.New("the config no longer shares all that the review read")
	}
	answer, err := job.Run(prompt, func(sessionID string) error {
		defer v.started()
		return v.update(ctx, nil, func() {
			recordStart(&v.review, v.agent, sessionID, !v.asked)
			v.asked = true
		})
	})
	if err != nil {
		return false, err
	}
	if answer.Overflowed() && size(prompt.Attachments)/2 >= minRoom {
		return false, cmp.Or(v.update(ctx, nil, func() { forgetTurn(&v.review, answer.SessionID) }), errOverflow)
	}
	texts := map[string]string{}
	err = v.update(ctx, texts, func() {
		finished, v.lostReport = isFinished(answer) && !v.lostReport, false
		for _, f := range record(&v.review, answer, finished, p, v.unfinished) {
			texts[f.version.New] = f.Texts.New
		}
	})
	return finished, err
}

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
		Run:        tool.Typed(v.reportFinding),
	}, {
		Name:        "close_finding",
		Description: "Mark one of the open findings that you were given as fixed, once you have seen that the defect is gone.",
		Schema:      tool.NewSchema(`{"type":"object","properties":{"id":{"type":"string"}},"required":["id"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		Run:         tool.Typed(v.closeFinding),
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

func (v *reviewer) reportFinding(ctx context.Context, call *tool.Call, args reportArgs) (tool.Result, error) {
	file, err := v.quotable(ctx, call, v.pathOf(args.Path))
	if err != nil {
		return nil, err
	}
	var (
		place sessions.Place
		found bool
	)
	if file != nil {
		place, found = anchor.Find(file.code(), strings.TrimSpace(args.Quote), args.Line, v.sentHunks(file))
	}
	if !found { // The answer is the same for a file that is hidden or missing.
		return nil, tool.Fail(tool.NotFound, "nothing was recorded: that quote is not in that file, nor among its removed lines. "+
			"Check the path, and copy adjacent lines exactly, without line numbers, +/- marks or \"...\"; one line is enough", nil)
	}
	c := v.change
	place.Quote = c.mask(place.Quote)
	title := strings.Join(strings.Fields(c.mask(args.Title)), " ")
	report := sessions.Finding{
		Status: sessions.Open, Severity: args.Severity, Place: place, Change: c.digest,
		Reports: []sessions.Report{{Agent: v.agent, Title: title, Detail: strings.TrimSpace(c.mask(args.Detail))}},
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	f, absorbed := merge(v.review.Findings, report, v.earlier)
	f = applyDismissals(f, c.dismissalsIn(file))
	if len(f.Reports) > maxReports || f.ID == "" && len(v.review.Findings) >= maxFindings {
		v.lostReport = true
		return nil, tool.Fail(tool.TooLarge, "nothing was recorded: the review can hold no more reports; give your answer now", nil)
	}
	if err := v.saveFinding(ctx, &f, absorbed...); err != nil {
		return nil, err
	}
	v.call.Progress(Reported{Agent: v.agent, Path: place.Path, Line: place.Line})
	text := fmt.Sprintf("Recorded as %s, at %s:%d.", f.ID, c.show(place.Path), place.Line)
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
	if f := v.change.lookUp(path); f != nil && (f.isChanged() || v.sentHunks(f) != nil) {
		return f, nil
	}
	if !call.MayCall(readTool) || !v.stillShared() {
		return nil, nil
	}
	source, err := v.source(call, filepath.Join(v.change.diff.Top, v.change.diff.Path))
	if err != nil {
		return nil, err
	}
	files, err := v.change.readUnchanged(ctx, source, path)
	return files[path], err
}

func (v *reviewer) sentHunks(f *file) []git.Hunk {
	if i := slices.IndexFunc(v.patches, func(p patch) bool { return p.file == f }); i >= 0 {
		return v.patches[i].hunks
	}
	return nil
}

type closeArgs struct {
	ID string `json:"id"`
}

func (v *reviewer) closeFinding(ctx context.Context, _ *tool.Call, args closeArgs) (tool.Result, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f := byID(v.review.Findings, args.ID)
	switch {
	case f == nil || f.Status == sessions.Dismissed || v.change.lookUp(f.Path) == nil:
		return nil, tool.Fail(tool.NotFound, "no open finding has that id; use one from the list of open findings", nil)
	case f.Change == v.change.digest:
		return nil, tool.Fail(tool.InvalidValue, "that finding was reported against the code as it is now, so it stays open; if you think it wrong, say why in your answer", nil)
	}
	fixed := *f
	fixed.Status = sessions.Fixed
	if err := v.saveFinding(ctx, &fixed); err != nil {
		return nil, err
	}
	v.call.Progress(Closed{Agent: v.agent, FindingID: fixed.ID})
	return tool.Text("Closed."), nil
}

// saveFinding stores f at once, in place of those that it has absorbed. It must
// be called with mu held.
func (v *reviewer) saveFinding(ctx context.Context, f *sessions.Finding, absorbed ...string) error {
	if err := v.claim.SaveFinding(ctx, f, absorbed...); err != nil {
		v.lostReport = true
		return stored.Fail(err)
	}
	v.review.Findings = slices.DeleteFunc(v.review.Findings, func(f sessions.Finding) bool { return slices.Contains(absorbed, f.ID) })
	if old := byID(v.review.Findings, f.ID); old != nil {
		*old = *f
	} else {
		v.review.Findings = append(v.review.Findings, *f)
	}
	return nil
}
