package review

import (
	"testing"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/sessions"
)

func TestAccount(t *testing.T) {
	edited, binary := modified("f", "base", "now"), modified("f", "base", "now")
	binary.Omission = checkout.Binary
	unfinished := []sessions.Unreviewed{{Path: "f"}}
	for _, tt := range []struct {
		name       string
		file       checkout.File
		seen       map[string]map[string]sessions.Version
		passedOver map[string]string
		want       []sessions.Unreviewed
	}{
		{"nobody has finished it", edited, nil, nil, unfinished},
		{"one of the review's agents has", edited, seenBy("critic", "f", "base", "now"), nil, nil},
		{"only an agent that was dropped has", edited, seenBy("poet", "f", "base", "now"), nil, unfinished},
		{"another version was finished", edited, seenBy("main", "f", "base", "then"), nil, unfinished},
		{"it was against another base", edited, seenBy("main", "f", "older", "now"), nil, unfinished},
		{"it was not sent", edited, nil, map[string]string{"f": "too large"}, []sessions.Unreviewed{{Path: "f", Why: "too large"}}},
		{"it cannot be compared", binary, seenBy("main", "f", "base", "now"), nil, []sessions.Unreviewed{{Path: "f", Why: obstacleOf(checkout.Binary)}}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			review := sessions.Review{Agents: []string{"main", "critic"}, Seen: tt.seen}
			equal(t, account(changeOf(tt.file), review, tt.passedOver, nil), sessions.Account{Files: 1, Unreviewed: tt.want})
		})
	}
}

func TestIsCovered(t *testing.T) {
	commits := changeOf(modified("f", "base", "tip"))
	commits.diff.To = "tip"
	finished := func(before, after, head string) sessions.Review {
		return sessions.Review{Ended: true, Seen: seenBy("main", "f", before, after), Account: sessions.Account{Head: head}}
	}
	type reviews = []sessions.Review
	for _, tt := range []struct {
		name    string
		reviews reviews
		want    bool
	}{
		{"there has been no review", nil, false},
		{"before it was committed", reviews{finished("base", "tip", "base")}, true},
		{"edit by edit", reviews{finished("half", "tip", "half"), finished("base", "half", "base")}, true},
		{"with work on top of it", reviews{finished("base", "edited", "tip")}, true},
		{"only the work on top of it", reviews{finished("tip", "edited", "tip")}, false},
		{"only its first commit", reviews{finished("base", "half", "half"), finished("half", "base", "half")}, false},
		{"only its last commit", reviews{finished("half", "tip", "tip")}, false},
	} {
		if got := isCovered(commits, tt.reviews); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
}

func TestConceal(t *testing.T) {
	stored := func() sessions.Review {
		return sessions.Review{
			State: sessions.Finished, Agents: []string{"main"}, Seen: seenBy("main", "seen", "a", "b"),
			Findings: []sessions.Finding{findingAt("1", "quoted", "secret", "secret")},
			Parts:    []sessions.Part{{Agent: "main", AnswerID: "m", Answer: "It has a secret."}},
			Account: sessions.Account{
				Files: 2, Unreviewed: []sessions.Unreviewed{{Path: "unfinished"}}, NotUTF8: []string{"seen"},
				Skipped: []sessions.Skipped{{Path: "go.sum", Reason: sessions.Generated}},
			},
		}
	}
	withhold := func(r *Result) { r.Reviewers[0].Summary = "[withheld] It may quote a file that has since been hidden." }
	for hidden, change := range map[string]func(*Result){
		"unrelated": func(*Result) {},
		"go.sum":    func(r *Result) { r.Skipped[0].Hidden = true },
		"seen":      func(r *Result) { r.NotUTF8 = nil; withhold(r) },
		"unfinished": func(r *Result) {
			r.Files, r.Unreviewed, r.Hidden, r.HiddenPaths = 1, nil, 1, []string{"unfinished"}
			withhold(r)
		},
		"quoted": func(r *Result) {
			r.Findings[0] = sessions.Finding{
				ID: "1", Status: sessions.Open, Severity: sessions.Low, Hidden: true, Place: sessions.Place{Path: "quoted", Line: 1},
				Reports: []sessions.Report{{Agent: "main", Title: "A finding about a file that is now hidden", Detail: "Its text is withheld, and no reviewer can close it. Dismiss it once it is dealt with."}},
			}
			withhold(r)
		},
	} {
		t.Run(hidden, func(t *testing.T) {
			review, want := stored(), judge(stored())
			change(&want)
			conceal(&review, func(path string) bool { return path == hidden })
			equal(t, judge(review), want)
		})
	}
}
