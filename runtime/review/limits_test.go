package review_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review"
	"openprogram.internal/sessions"
)

// These tests pin the limits that docs/review.md states. They spell each number
// out, so that changing one means changing the page too.

// lines returns so many different lines, each of which takes 16 bytes in a part.
func lines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "line%04d\n", i)
	}
	return text.String()
}

func between(t *testing.T, what string, got, least, most int) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %d, want %d to %d", what, got, least, most)
	}
}

func TestAPartIsAtMost200000Bytes(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(1_000_000)
	p.write("a.txt", strings.Repeat(lines(1000), 20))
	equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
	between(t, "the first part", len(attached(p.requests[0], "The change")), 199_000, 200_000)
}

func TestAPartIsHalfOfTheFreeContext(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", lines(9000))
	p.service.Settings.Agents[0].MaxOutputTokens = 1000
	partOf := func(contextTokens int) int {
		p.setContextTokens(contextTokens)
		p.run(t, review.Request{Fresh: true})
		return len(attached(p.requests[0], "The change"))
	}
	// A token counts as three bytes, and a little of any context is kept for notes.
	between(t, "what 20,000 more tokens add to a part", partOf(60_000)-partOf(40_000), 27_000, 30_000)
}

func TestAPartThatTheModelRefusesIsHalved(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(1_000_000)
	p.write("a.txt", lines(5000))
	var accepted []string
	p.reply = func(_ context.Context, req model.Request) (model.Reply, error) {
		part := attached(req, "The change")
		if len(part) > 60_000 {
			return model.Reply{}, &model.Error{Fault: model.ContextOverflow, Cause: errors.New("too long")}
		}
		accepted = append(accepted, part)
		return finishing(0), nil
	}
	equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
	between(t, "the first part that was taken", len(accepted[0]), 39_900, 40_100)
	equal(t, strings.Count(strings.Join(accepted, ""), " + line"), 5000)
}

func TestConventionsAndEarlierFindingsAreAQuarterOfAPartEach(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(1_000_000)
	p.write("AGENTS.md", lines(9000))
	p.commit()
	p.write("a.txt", lines(300))
	p.script(append(reportsOnLines(300, strings.Repeat("t", 190)), finishing(1))...)
	first := p.run(t, review.Request{})
	equal(t, len(first.Findings), 300)

	p.write("b.txt", "new\n")
	p.run(t, review.Request{ReviewID: first.ID})
	between(t, "the conventions", len(attached(p.requests[0], "in app/AGENTS.md")), 49_500, 50_000)
	between(t, "the open findings", len(attached(p.requests[0], "Open findings")), 49_500, 50_000)
}

func TestARoundIs32FullPartsAndTheNextGoesOn(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(16_000)
	p.write("000.txt", lines(2000))
	p.run(t, review.Request{})
	full := strings.Count(attached(p.requests[0], "The change"), " + line") - 2 // lines that nearly fill a part

	for i := range 34 {
		p.write(fmt.Sprintf("%03d.txt", i), lines(full))
	}
	result := p.run(t, review.Request{Fresh: true})
	const why = "the change is too large for one round; the next goes on"
	equal(t, len(p.requests), 32)
	equal(t, result.Unreviewed, []sessions.Unreviewed{{Path: "032.txt", Why: why}, {Path: "033.txt", Why: why}})
	equal(t, p.run(t, review.Request{ReviewID: result.ID}).Verdict, review.Clean)
	equal(t, len(p.requests), 2)
}

func TestAReviewerStopsAfterTwoFailuresInARow(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(16_000)
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		p.write(name, lines(800))
	}
	fine, cut := finishing(0), model.Reply{Text: "Cut", Truncated: true}
	p.script(fine, cut, cut, fine, cut, cut, cut, cut, fine) // Each part gets one reminder.
	equal(t, p.run(t, review.Request{}).Unreviewed, []sessions.Unreviewed{{Path: "b"}, {Path: "d"}, {Path: "e"}, {Path: "f"}})
	equal(t, len(p.requests), 8)
}

func TestAReviewHolds500Findings(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(1_000_000)
	p.write("a.txt", lines(501))
	p.script(append(reportsOnLines(501, ""), finishing(1))...)
	result := p.run(t, review.Request{})
	equal(t, len(result.Findings), 500)
	equal(t, result.Verdict, review.Incomplete)
}

func TestAFindingHolds32Reports(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", "one\n")
	reply := reporting("a.txt", "one", strings.Fields(lines(33))...)
	for i, call := range reply.Calls {
		reply.Calls[i].Arguments = append([]byte(`{"same_as":"finding_1",`), call.Arguments[1:]...)
	}
	p.script(reply, finishing(1))
	result := p.run(t, review.Request{})
	equal(t, []int{len(result.Findings), len(result.Findings[0].Reports)}, []int{1, 32})
}

func TestFurtherRoundsReachAChangeThatIsTooLargeToHold(t *testing.T) {
	const files = 3
	p := testProject(t)
	text := strings.Repeat("x\n", 400_000) // Two versions of two such files are over a million lines.
	for i := range files {
		p.write(fmt.Sprint(i), text)
	}
	p.commit()
	for i := range files {
		p.write(fmt.Sprint(i), fmt.Sprintf("%sedit %d\n", text, i))
	}
	var left []int
	for range files {
		left = append(left, len(p.run(t, review.Request{}).Unreviewed))
	}
	equal(t, left, []int{1, 0, 0})
	equal(t, len(p.requests), 0)
}

// reportsOnLines returns the steps that report each of the first lines of a.txt.
func reportsOnLines(n int, titleEnd string) (steps []model.Reply) {
	const callsPerStep = 64
	var calls []model.Call
	for line := range strings.FieldsSeq(lines(n)) {
		calls = append(calls, reporting("a.txt", line, line+titleEnd).Calls...)
	}
	for step := range slices.Chunk(calls, callsPerStep) {
		steps = append(steps, model.Reply{Calls: step})
	}
	return steps
}
