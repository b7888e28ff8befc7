package review

import (
	"testing"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/sessions"
)

func TestAccount(t *testing.T) {
	binary := modified("f", "base", "now")
	binary.Omission = checkout.Binary
	for _, tt := range []struct {
		name    string
		file    checkout.File
		seen    map[string]map[string]sessions.Version
		notSent map[string]string
		want    []sessions.Unreviewed
	}{
		{"nobody has finished it", modified("f", "base", "now"), nil, nil, []sessions.Unreviewed{{Path: "f"}}},
		{"any agent has", modified("f", "base", "now"), seenBy("critic", "f", "base", "now"), nil, nil},
		{"another version was finished", modified("f", "base", "now"), seenBy("main", "f", "base", "then"), nil, []sessions.Unreviewed{{Path: "f"}}},
		{"it was against another base", modified("f", "base", "now"), seenBy("main", "f", "older", "now"), nil, []sessions.Unreviewed{{Path: "f"}}},
		{"it was not sent", modified("f", "base", "now"), nil, map[string]string{"f": "too large"}, []sessions.Unreviewed{{Path: "f", Why: "too large"}}},
		{"it cannot be compared", binary, seenBy("main", "f", "base", "now"), nil, []sessions.Unreviewed{{Path: "f", Why: "binary"}}},
	} {
		t.Run(tt.name, func(t *testing.T) { equal(t, account(changeOf(tt.file), tt.seen, tt.notSent), tt.want) })
	}
}

func TestVerdict(t *testing.T) {
	open := []sessions.Finding{{Status: sessions.Open}}
	settled := []sessions.Finding{{Status: sessions.Fixed}, {Status: sessions.Dismissed}}
	for _, tt := range []struct {
		name   string
		review sessions.Review
		want   Verdict
	}{
		{"nothing is known", sessions.Review{}, Incomplete},
		{"it is running", sessions.Review{State: sessions.Running, Files: 1}, Incomplete},
		{"it was stopped", sessions.Review{State: sessions.Stopped, Files: 1}, Incomplete},
		{"a file is unreviewed", sessions.Review{State: sessions.Finished, Files: 1, Findings: open, Unreviewed: []sessions.Unreviewed{{}}}, Incomplete},
		{"a finding is open", sessions.Review{State: sessions.Finished, Files: 1, Findings: open}, Findings},
		{"none is", sessions.Review{State: sessions.Finished, Files: 1, Findings: settled}, Clean},
		{"there was no change", sessions.Review{State: sessions.Finished}, Empty},
		{"the change was undone", sessions.Review{State: sessions.Finished, Sessions: []string{"s"}}, Clean},
	} {
		if got := judge(tt.review).Verdict; got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestTheWorstOpenFindingComesFirst(t *testing.T) {
	at := func(status sessions.FindingStatus, severity sessions.Severity, path string, line int) sessions.Finding {
		return sessions.Finding{Status: status, Severity: severity, Place: sessions.Place{Path: path, Line: line}}
	}
	want := []sessions.Finding{
		at(sessions.Open, sessions.Medium, "z", 1), at(sessions.Open, sessions.Low, "a", 2), at(sessions.Open, sessions.Low, "a", 10),
		at(sessions.Open, sessions.Low, "b", 1), at(sessions.Dismissed, sessions.Low, "a", 1), at(sessions.Fixed, sessions.High, "a", 1),
	}
	result := judge(sessions.Review{Findings: []sessions.Finding{want[5], want[3], want[2], want[4], want[1], want[0]}})
	equal(t, result.Findings, want)
	equal(t, []bool{result.Reaches(sessions.Low), result.Reaches(sessions.Medium), result.Reaches(sessions.High)}, []bool{true, true, false})
}

func TestReviewersAreSummarised(t *testing.T) {
	review := sessions.Review{Agents: []string{"critic", "main", "idle"}, Parts: []sessions.Part{
		{Agent: "main", SessionID: "s1", AnswerID: "m", Answer: "Fine."},
		{Agent: "critic", SessionID: "s2", AnswerID: "m", Answer: "Good."},
		{Agent: "main", SessionID: "s3"},
		{Agent: "dropped", SessionID: "s4"},
	}}
	critic := Reviewer{Agent: "critic", SessionID: "s2", Summary: "Good."}
	for state, want := range map[sessions.State]Reviewer{
		sessions.Running: {"main", "s3", "Part 1 (s1): Fine.\nPart 2 (s3): [running]", false},
		sessions.Stopped: {"main", "s3", "Part 1 (s1): Fine.\nPart 2 (s3): [stopped] The turn was cancelled, or its server ended.", true},
	} {
		review.State = state
		result := judge(review)
		equal(t, result.Reviewers, []Reviewer{critic, want})
		equal(t, result.ReviewerFailed(), want.Failed)
	}
}
