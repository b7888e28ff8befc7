package review

import (
	"slices"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/sessions"
)

// recordStart adds a turn to the review. An agent's first in a round takes the
// place of those of its last round, whose answers stood until then.
func recordStart(review *sessions.Review, agentID, sessionID string, p part, isFirst bool) {
	if isFirst {
		review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.Agent == agentID })
	}
	turn := sessions.Part{Agent: agentID, SessionID: sessionID}
	for _, patch := range p {
		turn.Paths = append(turn.Paths, patch.file.Path)
	}
	review.Parts = append(review.Parts, turn)
	review.Sessions = append(review.Sessions, sessionID)
}

// forgetTurn takes back a turn whose part is to be sent again. Its cost still counts.
func forgetTurn(review *sessions.Review, sessionID string) {
	review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.SessionID == sessionID })
}

// record notes how the turn for a part ended. A reviewer has finished a file once it
// has finished every part that had some of it, so the files of a part that it did
// not finish are added to unfinished. It returns the last patches of those that are done.
func record(review *sessions.Review, answer agent.Answer, finished bool, p part, unfinished map[*file]bool) (done []patch) {
	turn := &review.Parts[slices.IndexFunc(review.Parts, func(p sessions.Part) bool { return p.SessionID == answer.SessionID })]
	turn.AnswerID, turn.Failed = answer.MessageID, !finished
	for _, patch := range p {
		if !finished {
			unfinished[patch.file] = true
		} else if !patch.continues && !unfinished[patch.file] {
			done = append(done, patch)
		}
	}
	return done
}
