package review

import (
	"testing"

	"openprogram.internal/sessions"
)

func TestVerdict(t *testing.T) {
	open := []sessions.Finding{{Status: sessions.Open}}
	settled := []sessions.Finding{{Status: sessions.Fixed}, {Status: sessions.Dismissed}}
	one := sessions.Account{Files: 1}
	finished := func(a sessions.Account, findings []sessions.Finding) sessions.Review {
		return sessions.Review{State: sessions.Finished, Account: a, Findings: findings}
	}
	for _, tt := range []struct {
		name   string
		review sessions.Review
		want   Verdict
	}{
		{"nothing is known", sessions.Review{}, Incomplete},
		{"it is running", sessions.Review{State: sessions.Running, Account: one}, Incomplete},
		{"it was stopped", sessions.Review{State: sessions.Stopped, Account: one}, Incomplete},
		{"a file is unreviewed", finished(sessions.Account{Files: 1, Unreviewed: []sessions.Unreviewed{{}}}, open), Incomplete},
		{"a file is hidden", finished(sessions.Account{Hidden: 1}, nil), Incomplete},
		{"a finding is open", finished(one, open), Findings},
		{"it is open in a file that has left the change", finished(one, []sessions.Finding{{Status: sessions.Open, Aside: true}}), Clean},
		{"none is", finished(one, settled), Clean},
		{"there was no change", finished(sessions.Account{}, settled), Empty},
		{"all of it was skipped", finished(sessions.Account{Skipped: []sessions.Skipped{{}}}, nil), Empty},
	} {
		if got := judge(tt.review, ofChange).Verdict; got != tt.want {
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
	result := judge(sessions.Review{Findings: []sessions.Finding{want[5], want[3], want[2], want[4], want[1], want[0]}}, ofChange)
	equal(t, result.Findings, want)
	equal(t, []bool{result.Reaches(sessions.Low), result.Reaches(sessions.Medium), result.Reaches(sessions.High)}, []bool{true, true, false})
}

func TestReviewersAreSummarised(t *testing.T) {
	review := sessions.Review{Flags: sessions.Flags{Agents: []string{"critic", "main", "idle"}}, Account: sessions.Account{Files: 1}, Parts: []sessions.Part{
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
		result := judge(review, ofChange)
		equal(t, result.Reviewers, []Reviewer{critic, want})
		equal(t, result.ReviewerFailed(), want.Failed)
	}
}
