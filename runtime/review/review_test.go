package review_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func equal[T any](t *testing.T, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEventsTellOfEachStep(t *testing.T) {
	p := testProject(t)
	var events []tool.Event
	p.call.Progress = func(e tool.Event) { events = append(events, e) }
	p.write("a.txt", "one\ntwo\n")
	p.script(reporting("app/a.txt", "two", "Wrong"), finishing(1))
	result := p.run(t, review.Request{})

	working := func(e tool.Event) tool.Event { return review.Working{Agent: "main", Part: 1, Parts: 1, Event: e} }
	equal(t, events, []tool.Event{
		review.Started{ReviewID: result.ID, Round: 1, Files: 1},
		working(agent.Started{SessionID: result.Reviewers[0].SessionID}),
		working(agent.Calling{Step: 1, Tool: "report_finding"}),
		review.Reported{Agent: "main", Path: "a.txt", Line: 2},
		working(agent.Waiting{Step: 2}),
		working(agent.Calling{Step: 2, Tool: "finish_review"}),
		review.Done{Agent: "main"},
		review.Judged{Result: &result},
	})
}

func TestEventsAsText(t *testing.T) {
	for event, want := range map[tool.Event]string{
		review.Started{ReviewID: "r", Round: 2, Files: 1}:                            "r: round 2, 1 file changed",
		review.Started{ReviewID: "r", Round: 1}:                                      "r: round 1, 0 files changed",
		review.Working{Agent: "a", Part: 1, Parts: 1, Event: agent.Waiting{Step: 3}}: "a: step 3: waiting for the model",
		review.Working{Agent: "a", Part: 2, Parts: 5, Event: tool.Message("busy")}:   "a: part 2 of 5: busy",
		review.Done{Agent: "a"}:                                                      "a: done",
	} {
		equal(t, event.String(), want)
	}
}

func TestAFurtherRoundSendsOnlyWhatChanged(t *testing.T) {
	p := testProject(t)
	p.write("kept.txt", "base\n")
	p.write("reverted.txt", "base\n")
	p.commit()
	for _, name := range []string{"kept.txt", "reverted.txt", "edited.txt", "removed.txt"} {
		p.write(name, "first\n")
	}
	again := review.Request{ReviewID: p.run(t, review.Request{}).ID}

	p.commit() // That does not take the change out of its review.
	if result := p.run(t, again); result.Round != 1 || result.Verdict != review.Clean || p.requests != nil {
		t.Errorf("with nothing new: round %d, %s, after %d requests", result.Round, result.Verdict, len(p.requests))
	}

	p.write("edited.txt", "first\nsecond\n")
	p.write("reverted.txt", "base\n")
	check(os.Remove(p.path("removed.txt")))
	equal(t, p.run(t, again).Round, 2)
	equal(t, attached(p.requests[0], "The change"), `=== app/edited.txt (added; only what differs from the last round)
@@
   1   first
   2 + second
`)
}

func TestQuotesAreChecked(t *testing.T) {
	p := testProject(t)
	p.write("unchanged.txt", "elsewhere\n")
	p.write("hidden.txt", "secret\n")
	p.commit()
	p.write("a.txt", "one\n")
	rule := must(authority.ParseRule("shared_read("+p.path("hidden.txt")+")", gate.RealPath))
	p.service.Settings.Gate.Policy.Deny = []authority.Rule{rule}

	for _, tt := range []struct{ path, quote, want string }{
		{"a.txt", "o n e", "Recorded as finding_1, at app/a.txt:1."},
		{"unchanged.txt", "elsewhere", "Recorded as finding_2, at app/unchanged.txt:1."},
		{"a.txt", "invented", "[failed] NOT_FOUND"},
		{"missing.txt", "one", "[failed] NOT_FOUND"},
		{"hidden.txt", "secret", "[failed] NOT_FOUND"},
	} {
		p.script(reporting(tt.path, tt.quote, "Wrong"), finishing(1))
		p.run(t, review.Request{Fresh: true})
		if got := lastResults(p.requests[1])[0]; !strings.HasPrefix(got, tt.want) {
			t.Errorf("%q in %s: got %q, want %q", tt.quote, tt.path, got, tt.want)
		}
	}
}

func TestHowAReviewerEnds(t *testing.T) {
	type replies = []model.Reply
	good, wrong := reporting("a.txt", "one", "Wrong"), reporting("a.txt", "invented", "Wrong")
	unchecked := func(paths string) model.Reply {
		return calling("finish_review", `{"summary":"Partly.","defects":0,"unchecked":`+paths+`}`)
	}
	for _, tt := range []struct {
		name       string
		replies    replies
		requests   int
		want       review.Verdict
		unreviewed int
	}{
		{"it reports and finishes at once", replies{finishing(1, good)}, 1, review.Findings, 0},
		{"it counts too few", replies{finishing(0, good)}, 1, review.Findings, 0},
		{"it only talks", replies{saying("It is fine.")}, 2, review.Incomplete, 2},
		{"it counts what it never reports", replies{finishing(1)}, 3, review.Incomplete, 2},
		{"it counts one report twice", replies{finishing(2, good, good)}, 3, review.Incomplete, 2},
		{"it corrects a refused report", replies{finishing(1, wrong), finishing(1, good)}, 2, review.Findings, 0},
		{"it drops a refused report", replies{finishing(1, wrong), finishing(0)}, 3, review.Incomplete, 2},
		{"it drops a report that broke the schema", replies{calling("report_finding", `{}`), finishing(0)}, 4, review.Incomplete, 2},
		{"it gives up the file of a refused report", replies{wrong, unchecked(`["a.txt"]`)}, 2, review.Incomplete, 1},
		{"it leaves a file unchecked", replies{unchecked(`["app/b.txt"]`)}, 1, review.Incomplete, 1},
		{"it leaves a folder unchecked", replies{unchecked(`["app"]`)}, 1, review.Incomplete, 2},
		{"it leaves a skipped file unchecked", replies{unchecked(`["go.sum"]`)}, 1, review.Clean, 0},
		{"it misnames what it left unchecked", replies{unchecked(`["the second file"]`)}, 3, review.Incomplete, 2},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := testProject(t)
			for _, name := range []string{"a.txt", "b.txt", "go.sum"} {
				p.write(name, "one\n")
			}
			p.script(tt.replies...)
			result := p.run(t, review.Request{})
			if result.Verdict != tt.want || len(result.Unreviewed) != tt.unreviewed || len(p.requests) != tt.requests {
				t.Errorf("%s with %v unreviewed, after %d requests", result.Verdict, result.Unreviewed, len(p.requests))
			}
		})
	}
}

func TestAFindingIsClosedOnlyOnceTheChangeDiffers(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", "one\n")
	p.script(reporting("a.txt", "one", "Wrong"), closing("finding_1"), closing("finding_2"), finishing(1))
	equal(t, p.run(t, review.Request{}).Verdict, review.Findings)
	for i, want := range map[int]string{2: "[failed] INVALID_VALUE", 3: "[failed] NOT_FOUND"} {
		if got := lastResults(p.requests[i])[0]; !strings.HasPrefix(got, want) {
			t.Errorf("step %d: got %q, want %q", i, got, want)
		}
	}
}

func TestAMistakeLeavesTheReviewAsItWas(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", "one\n")
	before := p.run(t, review.Request{})
	p.write("a.txt", "two\n")
	for name, req := range map[string]review.Request{
		"an unknown agent":   {Agents: []string{"nobody"}},
		"an unknown base":    {Base: "nowhere"},
		"an unknown path":    {Paths: []string{"missing"}},
		"a bad glob":         {Exclude: []string{"["}},
		"two starts":         {Commit: "HEAD", Branch: new(true)},
		"an unknown finding": {Dismiss: []review.Dismissal{{ID: "finding_9", Reason: "No."}}},
	} {
		req.ReviewID, req.Focus = before.ID, "New."
		_, err := p.service.Run(t.Context(), p.call, req, nil)
		if _, isFailure := errors.AsType[*tool.Failure](err); !isFailure {
			t.Errorf("%s: got %v", name, err)
		}
		equal(t, must(p.service.Wait(t.Context(), p.call, before.ID, nil)), before)
	}
}

func TestARoundOutlastsItsCall(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", "one\n")
	release, timeUp := make(chan struct{}), make(chan struct{})
	p.reply = func(context.Context, model.Request) (model.Reply, error) {
		<-release
		return finishing(0), nil
	}
	close(timeUp)
	running := must(p.service.Run(t.Context(), p.call, review.Request{}, timeUp))
	equal(t, running.Verdict, review.Incomplete)
	equal(t, running.Reviewers, []review.Reviewer{{Agent: "main", Summary: "[running]"}}, cmpopts.IgnoreFields(review.Reviewer{}, "SessionID"))
	equal(t, must(p.service.Wait(t.Context(), p.call, running.ID, timeUp)).State, sessions.Running)
	equal(t, must(p.service.Run(t.Context(), p.call, review.Request{}, timeUp)).Queued, true)

	// A second request waits for the round, and then has nothing to pay for.
	second := *p.call
	second.Progress = func(e tool.Event) {
		if e == (review.Queued{}) {
			close(release)
		}
	}
	equal(t, must(p.service.Run(t.Context(), &second, review.Request{}, nil)).Verdict, review.Clean)
	equal(t, len(p.requests), 1)
}

func TestNoPartIsSentOnceTheConfigHidesIt(t *testing.T) {
	p := testProject(t)
	p.setContextTokens(16_000)
	p.write("a.txt", lines(800))
	p.write("b.txt", lines(800))
	current, unshared := p.service.Settings, *p.service.Settings
	unshared.Shares = nil
	p.service.Runner.Settings = func() (*agent.Settings, error) { return current, nil }
	p.reply = func(context.Context, model.Request) (model.Reply, error) {
		current = &unshared
		return finishing(0), nil
	}
	result := p.run(t, review.Request{})
	equal(t, result.State, sessions.Stopped)
	equal(t, result.HiddenPaths, []string{"b.txt"})
	equal(t, len(p.requests), 1)
}

func TestTreeAt(t *testing.T) {
	p := testProject(t)
	check(os.Mkdir(p.path("sub"), 0o700))
	equal(t, review.TreeAt(p.path("sub")).WorkTree, filepath.Join(p.home, "app"))
}

func TestADismissalDoesNotTellAnotherBranchOfAHiddenFile(t *testing.T) {
	p := testProject(t)
	p.write("a.txt", "one\n")
	p.write("secret.cfg", "hunter\n")
	p.script(finishing(1, reporting("a.txt", "one", "It clashes with hunter in secret.cfg")))
	first := p.run(t, review.Request{})
	check(p.store.Dismiss(t.Context(), first.Repository, first.Findings[0], "Meant."))
	p.git("switch", "-q", "-c", "other")
	p.commit()
	p.write("a.txt", "one\ntwo\n")
	p.script(finishing(0))
	for _, isHidden := range []bool{false, true} {
		p.call.Restricted = func(_ string, path authority.Path) bool { return isHidden && path.Named == p.path("secret.cfg") }
		p.run(t, review.Request{Fresh: true})
		equal(t, strings.Contains(p.requests[0].Messages[0].Text, "hunter"), !isHidden)
	}
}
