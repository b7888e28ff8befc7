package review

import (
	"slices"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

// recordStart adds a turn to the review. An agent's first in a round takes the
// place of those of its last round, whose answers stood until then.
func recordStart(review *sessions.Review, agentID, sessionID string, isFirst bool) {
	if isFirst {
		review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.Agent == agentID })
	}
	review.Parts = append(review.Parts, sessions.Part{Agent: agentID, SessionID: sessionID})
	review.Sessions = append(review.Sessions, sessionID)
}

// forgetTurn takes back a turn whose part is to be sent again. Its cost still counts.
func forgetTurn(review *sessions.Review, sessionID string) {
	review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.SessionID == sessionID })
}

// record notes how the turn for a part ended. A reviewer has seen a file once it
// has finished every part that had some of it, so the files of a part that it did
// not finish are added to unfinished. It returns the changed files that are now seen.
func record(review *sessions.Review, answer agent.Answer, finished bool, p part, unfinished map[*file]bool) (seen []*file) {
	turn := &review.Parts[slices.IndexFunc(review.Parts, func(p sessions.Part) bool { return p.SessionID == answer.SessionID })]
	turn.AnswerID, turn.Failed = answer.MessageID, !finished
	for _, patch := range p {
		switch f := patch.file; {
		case !finished:
			unfinished[f] = true
		case patch.continues || unfinished[f]:
		case !f.isChanged():
			delete(review.Seen[turn.Agent], f.Path)
		default:
			if review.Seen[turn.Agent] == nil {
				review.Seen[turn.Agent] = map[string]sessions.Version{}
			}
			review.Seen[turn.Agent][f.Path], seen = f.version, append(seen, f)
		}
	}
	return seen
}

// merge joins a report to the oldest finding on its lines. That absorbs any other
// there, unless the other is from an earlier round, whose ids have to stay. What
// was fixed takes no more reports, and nor does a dismissal of code that has since
// changed. If sameAs is the id of an open finding, the report joins that instead.
func merge(findings []sessions.Finding, report sessions.Finding, sameAs string, earlier []sessions.Finding) (merged sessions.Finding, absorbed []string) {
	if f := byID(findings, sameAs); f != nil && f.Status == sessions.Open && !f.Hidden {
		if report.Path != f.Path {
			report.Mentions = append(report.Mentions, report.Path, f.Path)
		}
		if !f.Stale {
			report.Place = f.Place // It may have been quoted anywhere.
		}
		return join(*f, report), nil
	}
	for _, f := range findings {
		switch {
		case f.Status == sessions.Fixed || f.Status == sessions.Dismissed && f.Stale || !anchor.Overlap(f.Place, report.Place):
		case merged.ID == "":
			merged = f
		case byID(earlier, f.ID) == nil && f.Status == merged.Status:
			merged, absorbed = join(merged, f), append(absorbed, f.ID)
		}
	}
	if merged.ID == "" {
		return report, nil
	}
	return join(merged, report), absorbed
}

func join(f, other sessions.Finding) sessions.Finding {
	switch {
	case f.Stale:
		f.Place, f.Stale = other.Place, false
	case f.Status == sessions.Dismissed: // It must not grow over lines that nobody dismissed.
	case f.Removed == other.Removed:
		f.First, f.Last = min(f.First, other.First), max(f.Last, other.Last)
	}
	if other.Severity.Rank() > f.Severity.Rank() {
		f.Severity = other.Severity
	}
	f.Mentions = distinct(slices.Concat(f.Mentions, other.Mentions))
	f.Change, f.Reports = other.Change, slices.Clone(f.Reports)
	for _, report := range other.Reports {
		if !slices.Contains(f.Reports, report) {
			f.Reports = append(f.Reports, report)
		}
	}
	return f
}
