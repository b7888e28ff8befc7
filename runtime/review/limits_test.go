package review_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/tool"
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

func TestRulesAndEarlierFindingsAreAFifthOfAFullPartEach(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(1_000_000)
	p.write("AGENTS.md", lines(9000))
	p.commit()
	p.write("a.txt", lines(300))
	p.script(append(reportsOnLines(300, strings.Repeat("t", 190)), finishing(1))...)
	first := p.run(t, review.Request{})
	equal(t, len(first.Findings), 300)
	equal(t, first.CutRules, []string{"AGENTS.md"})

	p.write("b.txt", "new\n")
	p.run(t, review.Request{ReviewID: first.ID})
	between(t, "the rules", len(attached(p.requests[0], "The project's rules, in app/AGENTS.md")), 39_500, 40_000)
	between(t, "the open findings", len(attached(p.requests[0], "Open findings")), 39_500, 40_000)
}

func TestFourPartsRunAtOnceOrOneOnALocalServer(t *testing.T) {
	for _, tt := range []struct {
		name           string
		parallel, want int
		localServer    string
	}{{"by default", 0, 4, ""}, {"on a local server", 0, 1, "ollama"}, {"as configured", 2, 2, "ollama"}} {
		t.Run(tt.name, func(t *testing.T) {
			p := testProject(t)
			p.setContextTokens(16_000)
			p.service.Parallel, p.service.Settings.Agents[0].LocalServer = tt.parallel, tt.localServer
			for i := range 8 {
				p.write(fmt.Sprint(i), lines(700))
			}
			// No reply comes until so many requests are waiting, so fewer would never end.
			var (
				mu                   sync.Mutex
				asked, running, most int
				waiting              = make(chan struct{})
			)
			p.call.Progress = func(e tool.Event) {
				mu.Lock()
				defer mu.Unlock()
				if working, ok := e.(review.Working); ok {
					switch working.Event.(type) {
					case agent.Started:
						running, most = running+1, max(most, running+1)
					case agent.Calling:
						running--
					}
				}
			}
			p.reply = func(context.Context, model.Request) (model.Reply, error) {
				mu.Lock()
				batch := waiting
				if asked++; asked%tt.want == 0 {
					close(batch)
					waiting = make(chan struct{})
				}
				mu.Unlock()
				<-batch
				return finishing(0), nil
			}
			equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
			equal(t, []int{len(p.requests), most}, []int{8, tt.want})
		})
	}
}

func TestCancellingStopsThePartsThatRunAndThoseThatWait(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(16_000)
	for i := range 8 {
		p.write(fmt.Sprint(i), lines(700))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var asked atomic.Int32
	p.service.Parallel, p.reply = 4, func(ctx context.Context, _ model.Request) (model.Reply, error) {
		if asked.Add(1) == 4 {
			cancel()
		}
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	}
	_, err := p.service.Run(ctx, p.call, review.Request{}, nil)
	equal(t, []any{errors.Is(err, context.Canceled), len(p.requests)}, []any{true, 4})
}

func TestARoundIsRefusedFromHalfOfTwoMillionTokens(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(1_000_000)
	plan := func() review.Plan { return must(p.service.Plan(t.Context(), p.call, review.Request{})) }
	p.write("data/a", strings.Repeat(lines(1000), 200))
	between(t, "the estimate", plan().Estimate.InputTokens, 850_000, 999_999)
	equal(t, plan().Refusal, "")

	p.write("more/b", strings.Repeat(lines(1000), 30))
	_, err := p.service.Run(t.Context(), p.call, review.Request{}, nil)
	if text := fmt.Sprint(err); !strings.HasPrefix(text, "TOO_LARGE") || !strings.Contains(text, "data/ (87%), more/ (12%)") || len(p.requests) > 0 {
		t.Errorf("after %d requests, got %v", len(p.requests), err)
	}
}

// Four parts side by side would each run out before their third request.
func TestEachRoundThatRunsOutOfTokensFinishesSomething(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(16_000)
	for i := range 4 {
		p.write(fmt.Sprint(i), lines(700))
	}
	p.service.Parallel = 4
	p.service.MaxTokens = must(p.service.Plan(t.Context(), p.call, review.Request{})).Estimate.InputTokens * 21 / 10
	p.reply = func(ctx context.Context, req model.Request) (model.Reply, error) {
		req.Meter.Record(ctx, model.Attempt{Outcome: model.Answered, Usage: req.EstimateUsage(0)})
		if len(req.Messages) < 3 {
			return calling("shared_list", "{}"), nil
		}
		return finishing(0), nil
	}
	first := p.run(t, review.Request{})
	between(t, "the files left", len(first.Unreviewed), 1, 3)
	between(t, "the tokens", first.Spent.Input, p.service.MaxTokens/2, p.service.MaxTokens)
}

func TestAFunctionOf150LinesIsSentWhole(t *testing.T) {
	for length, want := range map[int]int{150: 148, 151: 51} {
		p := newProject()
		defer p.close()
		function := "func f() {\n" + strings.ReplaceAll(lines(length-2), "line", "\tline") + "}\n"
		p.write("a.go", function)
		p.commit()
		p.write("a.go", strings.Replace(function, "line0060", "line", 1))
		p.run(t, review.Request{})
		equal(t, strings.Count(attached(p.requests[0], "The change"), "\tline")-1, want)
	}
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

func TestOneRoundReachesMoreLinesThanCanBeComparedAtOnce(t *testing.T) {
	p := testProject(t)
	text := strings.Repeat("x\n", 400_000) // Two versions of two such files are over a million lines.
	for _, last := range []string{"", "edit\n"} {
		for _, name := range []string{"a", "b", "c"} {
			p.write(name, text+last)
		}
		if last == "" {
			p.commit()
		}
	}
	equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
	equal(t, strings.Count(attached(p.requests[0], "The change"), "+ edit"), 3)
}

func TestFurtherRoundsReachAChangeThatIsTooLargeToHold(t *testing.T) {
	p := testProject(t)
	for _, name := range []string{"a", "b", "c"} {
		p.write(name, strings.Repeat("}\n", 450_000)) // Its hunks take about 30 MiB.
	}
	p.commit()
	p.git("rm", "-q", "a", "b", "c")
	var left []int
	for range 3 {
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
