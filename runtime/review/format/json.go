package format

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/review"
	"openprogram.internal/sessions"
)

// These types are the public shape of a result.
type (
	jsonResult struct {
		ReviewID   string            `json:"review_id"`
		State      sessions.State    `json:"state"`
		Round      int               `json:"round"`
		CostUSD    *float64          `json:"cost_usd"`
		Unreviewed []string          `json:"unreviewed"`
		Findings   []jsonFinding     `json:"findings"`
		Reviewers  []review.Reviewer `json:"reviewers"`
		// Note, unless empty, says what the result lacks and how to get it.
		Note string `json:"note,omitempty"`
	}
	jsonFinding struct {
		ID       string                 `json:"id"`
		Status   sessions.FindingStatus `json:"status"`
		Severity sessions.Severity      `json:"severity"`
		Path     string                 `json:"path"`
		Line     int                    `json:"line"`
		Quote    string                 `json:"quote"`
		Reports  []sessions.Report      `json:"reports"`
	}
)

// JSON is the whole result, for a program.
func JSON(r review.Result) json.RawMessage { return marshal(newJSON(r)) }

// Page is [JSON] for a host's model: at most limit bytes of it, with a note on
// what to call next. Every page has the reviewers and the first of the unreviewed
// files. An offset counts the findings, and then any further unreviewed files.
func Page(r review.Result, offset, limit int) json.RawMessage {
	page := newJSON(r)
	switch {
	case r.State == sessions.Running:
		page.addNote(fmt.Sprintf(`The round goes on. To collect it, call tool_call {"name":"review_get","arguments":{"review_id":%q}}, and again while its state is "running".`, r.ID))
	case r.State == sessions.Stopped:
		page.addNote("The round was stopped before its end. Call review with this review_id to take up what is left.")
	case r.ReviewerFailed():
		page.addNote("A reviewer failed. Call review with this review_id to send it what it has not finished.")
	}
	var reasons []string
	for _, u := range r.Unreviewed {
		if u.Why != "" && !slices.Contains(reasons, u.Why) {
			reasons = append(reasons, u.Why)
			page.addNote("Not sent: " + u.Why + ".")
		}
	}
	page.cut(offset, limit)
	return marshal(page)
}

// newJSON copies all that a page may cut.
func newJSON(r review.Result) jsonResult {
	j := jsonResult{
		ReviewID: r.ID, State: r.State, Round: r.Round, CostUSD: r.Spent.CostUSD(), Note: hiddenNote(r),
		Unreviewed: []string{}, Findings: []jsonFinding{}, Reviewers: append([]review.Reviewer{}, r.Reviewers...),
	}
	for _, u := range r.Unreviewed {
		j.Unreviewed = append(j.Unreviewed, u.Path)
	}
	for _, f := range r.Findings {
		j.Findings = append(j.Findings, jsonFinding{f.ID, f.Status, f.Severity, f.Path, f.Line, f.Quote, slices.Clone(f.Reports)})
	}
	return j
}

func (r *jsonResult) addNote(sentence string) { r.Note = strings.TrimSpace(r.Note + " " + sentence) }

func (r *jsonResult) cut(offset, limit int) {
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
	r.Findings, r.Unreviewed = []jsonFinding{}, r.Unreviewed[:n:n]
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
