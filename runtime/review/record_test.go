package review

import (
	"testing"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/sessions"
)

func TestRecordStart(t *testing.T) {
	review := sessions.Review{Parts: []sessions.Part{{Agent: "main", SessionID: "old"}, {Agent: "critic", SessionID: "other"}}}
	recordStart(&review, "main", "1", []string{"a", "b"}, true)
	recordStart(&review, "main", "2", nil, false)
	recordStart(&review, "main", "3", nil, false)
	forgetTurn(&review, "2")
	equal(t, review, sessions.Review{
		Parts:    []sessions.Part{{Agent: "critic", SessionID: "other"}, {Agent: "main", SessionID: "1", Paths: []string{"a", "b"}}, {Agent: "main", SessionID: "3"}},
		Sessions: []string{"1", "2", "3"},
	})
}

func TestRecord(t *testing.T) {
	f := changeOf(modified("f", "base", "now")).files[0]
	head, rest := patch{file: f, continues: true}, patch{file: f}
	type turn struct {
		patch    patch
		finished bool
	}
	for _, tt := range []struct {
		name   string
		pieces int
		turns  []turn
		want   bool
	}{
		{"it is finished", 1, []turn{{rest, true}}, true},
		{"it is not", 1, []turn{{rest, false}}, false},
		{"only its first lines are", 2, []turn{{head, true}}, false},
		{"all its lines are", 2, []turn{{head, true}, {rest, true}}, true},
		{"only its last lines are", 2, []turn{{head, false}, {rest, true}}, false},
		{"its last lines are, and the first are still running", 2, []turn{{rest, true}}, false},
		{"its first lines end last", 2, []turn{{rest, true}, {head, true}}, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var (
				review sessions.Review
				done   []patch
				tally  = newTally()
			)
			tally.count(tt.pieces, part{rest})
			for _, turn := range tt.turns {
				recordStart(&review, "main", "s", nil, true)
				done = record(&review, agent.Answer{SessionID: "s", MessageID: "m"}, turn.finished, part{turn.patch}, tally)
				equal(t, review.Parts, []sessions.Part{{Agent: "main", SessionID: "s", AnswerID: "m", Failed: !turn.finished}})
			}
			equal(t, len(done) == 1, tt.want)
		})
	}
}
