// Package review offers reviews to a host, as the tools review and review_get.
// They take arguments and return a page of the result. The work is done by
// [review.Service].
package review

import (
	"cmp"
	"context"
	"errors"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/stored"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/review/format"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/panel"
	"openprogram.internal/sessions"
)

const getName = "review_get"

// Names lists the tools that [New] returns.
func Names() []string { return []string{review.ToolName, getName} }

// New returns review and review_get.
func New(service review.Service, replies panel.Replies) []*tool.Tool {
	t := tools{replies, service}
	return []*tool.Tool{{
		Name: review.ToolName,
		Description: "Have agents review git changes; by default, all that is uncommitted, or else the branch. They read the diff and the code themselves. " +
			"Returns a verdict (clean, findings, incomplete or empty) and findings whose quotes were checked, worst first. A branch has one review, which keeps its findings. After fixing, call it again with review_id: only what changed is sent.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"path":{"type":["string","array"],"items":{"type":"string"},"minItems":1,"maxItems":10000,"description":"Only these directories or files. Default: the project."},` +
			`"exclude":{"type":"array","items":{"type":"string"},"maxItems":100,"description":"Globs to skip, as in .gitignore."},` +
			`"branch":{"type":"boolean","description":"All since the branch left the default one."},` +
			`"commit":{"type":"string","description":"Only this commit."},` +
			`"base":{"type":"string","description":"Start where head left this commit, as in main, HEAD~1 or A..B."},` +
			`"head":{"type":"string","description":"End at this commit. Default: the working tree."},` +
			`"staged":{"type":"boolean"},` +
			`"whole":{"type":"boolean","description":"The files at path as they stand, changed or not. A plan is checked against the code."},` +
			`"focus":{"type":"string","maxLength":4000,"description":"What the change is meant to do, and what to look at."},` +
			`"agents":{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":16,"description":"Ids from agents_list. Default: main."},` +
			`"effort":{"type":"string","enum":["low","medium","high"]},` +
			`"fresh":{"type":"boolean","description":"Read the whole change again."},` +
			`"dry_run":{"type":"boolean","description":"Only estimate the cost."},` +
			`"wait_seconds":{"type":"number","minimum":0,"description":"Return by then; review_get collects the rest."},` +
			`"review_id":{"type":"string","minLength":1,"description":"Repeat the arguments last given to this review."},` +
			`"dismiss":{"type":"array","description":"Findings that are wrong or intended.","items":{"type":"object","properties":{` +
			`"id":{"type":"string"},"reason":{"type":"string","pattern":"\\S","maxLength":1000}},"required":["id","reason"],"additionalProperties":false}}` +
			`},"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true,
		Locate:      service.Shares.Locate,
		DefaultPath: ".",
		Run:         tool.Typed(t.review),
	}, {
		Name:        getName,
		Description: "Wait for a review's round to end, and return its findings. While state is running, call it again. It starts nothing.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"review_id":{"type":"string","minLength":1},` +
			`"seconds":{"type":"number","minimum":0,"description":"The longest to wait; by default as long as this host allows."},` +
			`"offset":{"type":"integer","minimum":0}` +
			`},"required":["review_id"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true, // A reviewer could otherwise wait for itself.
		Run:         tool.Typed(t.get),
	}}
}

type tools struct {
	replies panel.Replies
	service review.Service
}

type reviewArgs struct {
	review.Request
	WaitSeconds *float64 `json:"wait_seconds"`
}

func (t tools) review(ctx context.Context, call *tool.Call, args reviewArgs) (tool.Result, error) {
	if args.DryRun {
		plan, err := t.service.Plan(ctx, call, args.Request)
		if err != nil {
			return nil, explain(err)
		}
		return tool.Text(string(format.PlanPage(plan, t.maxText()))), nil
	}
	timeUp, release := t.replies.TimeUp(args.WaitSeconds)
	defer release()
	result, err := t.service.Run(ctx, call, args.Request, timeUp)
	return t.page(result, 0, err)
}

type getArgs struct {
	ReviewID string   `json:"review_id"`
	Seconds  *float64 `json:"seconds"`
	Offset   int      `json:"offset"`
}

func (t tools) get(ctx context.Context, call *tool.Call, args getArgs) (tool.Result, error) {
	timeUp, release := t.replies.TimeUp(args.Seconds)
	defer release()
	result, err := t.service.Wait(ctx, call, args.ReviewID, timeUp)
	return t.page(result, args.Offset, err)
}

// page answers with as much of a result as the host takes, or with why there is none.
func (t tools) page(result review.Result, offset int, err error) (tool.Result, error) {
	if err != nil {
		return nil, explain(err)
	}
	return tool.Text(string(format.Page(result, offset, t.maxText()))), nil
}

func (t tools) maxText() int { return cmp.Or(t.replies.MaxText, tool.MaxText) }

func explain(err error) error {
	switch {
	case errors.Is(err, sessions.ErrNotFound):
		return tool.Fail(tool.NotFound, "no review has that id; without review_id, review goes on with this branch's", nil)
	case errors.Is(err, sessions.ErrBusy):
		return tool.Fail(tool.Unavailable, "a round of this branch's review is still running, so nothing was dismissed; call again", nil)
	}
	return stored.Fail(err)
}
