package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// A Result is a review as review and review_get return it.
type Result struct {
	ReviewID   string         `json:"review_id"`
	State      sessions.State `json:"state"`
	Round      int            `json:"round"`
	CostUSD    *float64       `json:"cost_usd"`
	Unreviewed []string       `json:"unreviewed"`
	Findings   []Finding      `json:"findings"`
	Reviewers  []Reviewer     `json:"reviewers"`
	// Note, unless empty, says what the result lacks and how to get it.
	Note string `json:"note,omitempty"`
}

// A Finding is one entry of a [Result].
type Finding struct {
	ID       string                 `json:"id"`
	Status   sessions.FindingStatus `json:"status"`
	Severity sessions.Severity      `json:"severity"`
	Path     string                 `json:"path"`
	Line     int                    `json:"line"`
	Quote    string                 `json:"quote"`
	Reports  []sessions.Report      `json:"reports"`
}

// A Reviewer is an agent's last word. If it took several parts, SessionID is
// that of the last, and the summary names the others.
type Reviewer struct {
	Agent     string `json:"agent"`
	SessionID string `json:"session_id"`
	Summary   string `json:"summary"`
	Failed    bool   `json:"failed"`
}

// Describe returns the whole of a review. It sorts the review's own findings
// into the result's order: open ones first, and among those the worst.
func Describe(review sessions.Review) Result {
	statuses := []sessions.FindingStatus{sessions.Open, sessions.Dismissed, sessions.Fixed}
	slices.SortStableFunc(review.Findings, func(a, b sessions.Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(statuses, a.Status), slices.Index(statuses, b.Status)),
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
			cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	r := Result{
		ReviewID: review.ID, State: review.State, Round: review.Round, CostUSD: review.Spent.CostUSD(),
		Unreviewed: []string{}, Findings: []Finding{}, Reviewers: []Reviewer{},
	}
	for _, u := range review.Unreviewed {
		r.Unreviewed = append(r.Unreviewed, u.Path)
	}
	for _, f := range review.Findings {
		r.Findings = append(r.Findings, Finding{f.ID, f.Status, f.Severity, f.Path, f.Line, f.Quote, f.Reports})
	}
	for _, id := range review.Agents {
		parts := slices.DeleteFunc(slices.Clone(review.Parts), func(p sessions.Part) bool { return p.Agent != id })
		if len(parts) > 0 {
			r.Reviewers = append(r.Reviewers, summarise(parts, review.State))
		}
	}
	if review.Hidden > 0 {
		r.addNote("The owner's rules hide " + count(review.Hidden, "changed file") + " from reviewers.")
	}
	return r
}

func summarise(parts []sessions.Part, state sessions.State) Reviewer {
	last := parts[len(parts)-1]
	r := Reviewer{Agent: last.Agent, SessionID: last.SessionID}
	var summaries []string
	for i, part := range parts {
		switch {
		case part.AnswerID != "":
		case state == sessions.Running:
			part.Answer = "[running]"
		default:
			part.Answer, part.Failed = "[stopped] The turn was cancelled, or its server ended.", true
		}
		if len(parts) > 1 {
			part.Answer = fmt.Sprintf("Part %d (%s): %s", i+1, part.SessionID, part.Answer)
		}
		summaries, r.Failed = append(summaries, part.Answer), r.Failed || part.Failed
	}
	r.Summary = strings.Join(summaries, "\n")
	return r
}

func (r *Result) addNote(sentence string) { r.Note = strings.TrimSpace(r.Note + " " + sentence) }

// page returns as much of a review as the host takes, from an offset on.
func (o Options) page(ctx context.Context, id string, offset int) (tool.Result, error) {
	review, err := o.Store.Review(ctx, id)
	if err != nil {
		return nil, failure(err)
	}
	r := Describe(review)
	switch {
	case r.State == sessions.Running:
		r.addNote(fmt.Sprintf(`The round goes on. To collect it, call tool_call {"name":"review_get","arguments":{"review_id":%q}}, and again while its state is "running".`, id))
	case r.State == sessions.Stopped:
		r.addNote("The round was stopped before its end. Call review with this review_id to take up what is left.")
	case slices.ContainsFunc(r.Reviewers, func(r Reviewer) bool { return r.Failed }):
		r.addNote("A reviewer failed. Call review with this review_id to send it what it has not finished.")
	}
	var reasons []string
	for _, u := range review.Unreviewed {
		if u.Why != "" && !slices.Contains(reasons, u.Why) {
			reasons = append(reasons, u.Why)
			r.addNote("Not sent: " + u.Why + ".")
		}
	}
	r.cut(offset, cmp.Or(o.Replies.MaxText, tool.MaxText))
	return tool.JSON(r)
}

// cut makes the result one page of at most limit bytes. Every page has the
// reviewers and the first of the unreviewed files. An offset counts the findings,
// and then any further unreviewed files.
func (r *Result) cut(offset, limit int) {
	const (
		noteRoom = 200
		cutMark  = "… [cut]"
	)
	var summaries []*string
	for i := range r.Reviewers {
		summaries = append(summaries, &r.Reviewers[i].Summary)
	}
	shorten(summaries, limit/4, "… [cut: session_get has all of it]")
	findings, n := r.Findings, fitting(r.Unreviewed, limit/4)
	files := r.Unreviewed[n:]
	total := len(findings) + len(files)
	r.Findings, r.Unreviewed = []Finding{}, r.Unreviewed[:n:n]
	room := limit - fit.Size(r) - noteRoom

	findings, files = findings[min(offset, len(findings)):], files[min(max(offset-len(findings), 0), len(files)):]
	if len(findings) > 0 && fitting(findings, room) == 0 {
		f := &findings[0]
		texts := []*string{&f.Quote}
		for i := range f.Reports {
			texts = append(texts, &f.Reports[i].Title, &f.Reports[i].Detail)
		}
		shorten(texts, room/2, cutMark)
	}
	taken := min(max(fitting(findings, room), 1), len(findings))
	r.Findings = append(r.Findings, findings[:taken]...)
	if taken == len(findings) {
		n := fitting(files, room-fit.Size(r.Findings))
		r.Unreviewed, taken = append(r.Unreviewed, files[:n]...), taken+n
	}
	if next := offset + taken; next < total {
		r.addNote(fmt.Sprintf("More findings or unreviewed files follow; with review_get, continue with offset=%d", next))
	}
}

// fitting returns how many of the first items take at most room bytes in a list.
func fitting[T any](items []T, room int) int {
	for i, item := range items {
		if room -= fit.Size(item) + len(","); room < 0 {
			return i
		}
	}
	return len(items)
}

// shorten cuts the longest of the texts until all of them fit in room.
func shorten(texts []*string, room int, mark string) {
	widths := make([]int, len(texts))
	for i, text := range texts {
		widths[i] = fit.Width(*text)
	}
	share := fit.Share(widths, room)
	for _, text := range texts {
		*text = fit.Text(*text, share, mark)
	}
}
