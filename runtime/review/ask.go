package review

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
)

var (
	//go:embed instructions/change.md
	changeInstructions string
	//go:embed instructions/files.md
	filesInstructions string
	//go:embed instructions/plan.md
	planInstructions string
	//go:embed instructions/common.md
	commonInstructions string
)

// instructionsFor goes by one patch, since all in a part are of one sort.
func instructionsFor(p patch) string {
	opening := changeInstructions
	if p.isPlan() {
		opening = planInstructions
	} else if p.isWhole {
		opening = filesInstructions
	}
	return strings.TrimSpace(opening) + " " + strings.TrimSpace(commonInstructions)
}

// errOverflow means that the model refused a part as too long, and that one of
// half the size is worth trying.
var errOverflow = errors.New("the part does not fit")

// A turn is a reviewer's work on one part. Its tools run one at a time.
type turn struct {
	*reviewer
	part part
	// It is one of so many, and its packet was made for that much room.
	number, of, room int
	packet
	// recorded and unstored are the reports that were stored, and those that the store
	// would not take. refused are all that have failed, for whatever cause.
	recorded, unstored, refused map[reportKey]bool
	// The rest is what the reviewer has given to finish_review, even in a call that was
	// refused. claimed is its highest count of defects.
	summary   string
	claimed   int
	unchecked []*file
}

func (v *reviewer) newTurn(p part, number, of int) *turn {
	return &turn{
		reviewer: v, part: p, number: number, of: of, room: v.room,
		recorded: map[reportKey]bool{}, unstored: map[reportKey]bool{}, refused: map[reportKey]bool{},
	}
}

const notFinished = "[The review is not finished, and what you write as text is not recorded. " +
	"Call report_finding for each defect that you have found and not yet reported, and then finish_review.]"

// prompt has the same text for every part and round, since a cache reuses only what comes first.
func (t *turn) prompt() agent.Prompt {
	text := "Review the change to " + t.change.mask(filepath.Base(t.change.diff.Top))
	if t.change.diff.Whole {
		text = "Review files of " + t.change.mask(filepath.Base(t.change.diff.Top))
	}
	title := fmt.Sprintf("%s, round %d", text, t.review.Round)
	if t.of > 1 {
		title += fmt.Sprintf(", part %d of %d", t.number, t.of)
	}
	return agent.Prompt{
		Caller: t.call.Caller, Agent: t.agent, Effort: model.Effort(t.review.Effort), Allowance: t.allowance, Check: t.checkShared,
		Instructions: instructionsFor(t.part[0]), Title: title + ".", Text: text + ".",
		Attachments: t.attachments, WholeAttachments: true,
		Tools: []*tool.Tool{t.reportTool(), t.closeTool(), t.finishTool()}, Only: isForReviewers, Version: t.change.version(),
		Ending:   &agent.Ending{Tool: finishName, Reminder: notFinished, Failed: t.noteRefusal, Said: func() string { return t.summary }},
		Progress: func(e tool.Event) { t.call.Progress(Working{Agent: t.agent, Part: t.number, Parts: t.of, Event: e}) },
	}
}

// checkShared comes before each request, since each sends the part and its briefing again.
func (t *turn) checkShared() error {
	if !t.stillShared(t.quoted...) {
		return errors.New("the config no longer shares all that the review read")
	}
	return nil
}

// ask runs the turn, and records how it ended. It calls begun once the turn has a session.
func (t *turn) ask(ctx context.Context, job *agent.Job, begun func()) (finished bool, _ error) {
	t.packet = t.briefing.pack(t.part, t.number, t.of, t.room)
	if err := t.checkShared(); err != nil {
		return false, err
	}
	answer, err := job.Run(t.prompt(), func(sessionID string) error {
		defer t.started()
		defer begun()
		return t.update(ctx, func() {
			recordStart(&t.review, t.agent, sessionID, distinct(t.part.paths(), t.quoted), !t.asked)
			t.asked, t.cutRules = true, distinct(t.cutRules, t.cut) // It may have less room than was planned.
		})
	})
	if err != nil {
		return false, err
	}
	if answer.Overflowed() && t.size()/2 >= minRoom {
		return false, cmp.Or(t.update(ctx, func() { forgetTurn(&t.review, answer.SessionID) }), errOverflow)
	}
	// Only finish_review gives an answer that has not failed.
	finished = !answer.Failed && len(t.unstored) == 0
	return finished, t.update(ctx, func() {
		for _, f := range t.unchecked {
			t.unfinished[f], t.passedOver[f.Path] = true, "the reviewer could not judge it; see its summary, and review again or ask another agent"
		}
		for _, f := range t.dropped() {
			t.unfinished[f], t.passedOver[f.Path] = true, "the reviewer gave up on a report that was refused; review again"
			t.doubted[f.Path] = true
		}
		if !finished && (!answer.IsSilent() || len(t.refused) > 0) {
			for _, p := range t.part {
				t.doubted[p.file.Path] = true
			}
		}
		for _, p := range record(&t.review, answer, finished, t.part, t.tally) {
			p.file.finishedBy = append(p.file.finishedBy, t.agent)
			t.change.coverage.finish(t.name, p)
		}
	})
}

// dropped returns the part's files on which a report was refused and none recorded,
// unless what is recorded is all that the reviewer ever claimed. A report that was made
// again under another path does not count.
func (t *turn) dropped() (files []*file) {
	if len(t.recorded) >= max(t.claimed, 1) {
		return nil
	}
	paths, titles := map[string]bool{}, map[string]bool{}
	for key := range t.recorded {
		paths[key.path], titles[key.title] = true, true
	}
	for key := range t.refused {
		if f := t.change.changed(key.path); f != nil && t.part.has(f.Path) && !paths[f.Path] && !titles[key.title] {
			files = append(files, f)
		}
	}
	return files
}

const finishName = "finish_review"

func (t *turn) finishTool() *tool.Tool {
	return &tool.Tool{
		Name:        finishName,
		Description: "End the review, once you have judged every file.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"summary":{"type":"string","description":"A sentence or two, without the findings."},` +
			`"defects":{"type":"integer","minimum":0,"description":"How many new defects you found."},` +
			`"unchecked":{"type":"array","items":{"type":"string"},"description":"Files under review that you could not judge."}` +
			`},"required":["summary","defects"],"additionalProperties":false}`),
		Capability: authority.Reply,
		Run:        tool.Typed(t.finishReview),
	}
}

type finishArgs struct {
	Summary   string   `json:"summary"`
	Defects   int      `json:"defects"`
	Unchecked []string `json:"unchecked"`
}

// finishReview returns the turn's answer, if the reviewer's word agrees with the record.
func (t *turn) finishReview(_ context.Context, _ *tool.Call, args finishArgs) (tool.Result, error) {
	const maxSummary = 4000 // bytes
	t.summary = tool.Clip(strings.TrimSpace(t.change.mask(args.Summary)), maxSummary)
	t.claimed = max(t.claimed, args.Defects)
	if args.Defects > len(t.recorded) {
		return nil, tool.Fail(tool.InvalidValue, "not finished: fewer defects are recorded than you found. "+
			"Call report_finding for each one that was refused or only mentioned, and finish again. Findings that you were given do not count", nil)
	}
	allKnown := true
	for _, arg := range args.Unchecked {
		path, before := t.pathOf(arg), len(t.unchecked)
		for _, p := range t.part {
			if p.file.Path == path || path == "." || strings.HasPrefix(p.file.Path, path+"/") {
				t.unchecked = append(t.unchecked, p.file)
			}
		}
		allKnown = allKnown && (len(t.unchecked) > before || t.change.lists(path))
	}
	if !allKnown {
		return nil, tool.Fail(tool.InvalidValue, "not finished: unchecked takes only files of the attached change, as it names them. Say anything else in the summary", nil)
	}
	// Lowering the count must not turn a refused report into a pass.
	if len(t.refused) > 0 && len(t.recorded) == 0 && len(t.unchecked) == 0 {
		return nil, tool.Fail(tool.InvalidValue, "not finished: your report was refused, and none is recorded. "+
			"Report it again, or if you cannot, list its file in unchecked", nil)
	}
	return tool.Text(t.summary), nil
}
