package review

import (
	"slices"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/sessions"
)

// recordStart adds a turn to the review. An agent's first in a round takes the
// place of those of its last round, whose answers stood until then.
func recordStart(review *sessions.Review, agentID, sessionID string, paths []string, isFirst bool) {
	if isFirst {
		review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.Agent == agentID })
	}
	review.Parts = append(review.Parts, sessions.Part{Agent: agentID, SessionID: sessionID, Paths: paths})
	review.Sessions = append(review.Sessions, sessionID)
}

// forgetTurn takes back a turn whose part is to be sent again. Its cost still counts.
func forgetTurn(review *sessions.Review, sessionID string) {
	review.Parts = slices.DeleteFunc(review.Parts, func(p sessions.Part) bool { return p.SessionID == sessionID })
}

// A tally follows one reviewer's files through its parts, which end in any order.
type tally struct {
	// pieces counts, for each file, the patches whose turns have not ended.
	pieces map[*file]int
	// unfinished are the files of which the reviewer has not finished some lines.
	unfinished map[*file]bool
}

func newTally() tally { return tally{map[*file]int{}, map[*file]bool{}} }

// count adds n to the pieces of the files that some parts have, for each patch.
func (t tally) count(n int, parts ...part) {
	for _, patch := range slices.Concat(parts...) {
		t.pieces[patch.file] += n
	}
}

// record notes how the turn for a part ended. A reviewer has finished a file once it
// has finished every part that had some of it. It returns a patch of each that is now done.
func record(review *sessions.Review, answer agent.Answer, finished bool, p part, t tally) (done []patch) {
	turn := &review.Parts[slices.IndexFunc(review.Parts, func(p sessions.Part) bool { return p.SessionID == answer.SessionID })]
	turn.AnswerID, turn.Failed = answer.MessageID, !finished
	for _, patch := range p {
		if t.pieces[patch.file]--; !finished {
			t.unfinished[patch.file] = true
		} else if t.pieces[patch.file] == 0 && !t.unfinished[patch.file] {
			done = append(done, patch)
		}
	}
	return done
}
