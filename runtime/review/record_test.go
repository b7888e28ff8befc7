package review

import (
	"testing"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/sessions"
)

func seenBy(agentID, path, before, after string) map[string]map[string]sessions.Version {
	return map[string]map[string]sessions.Version{agentID: {path: versionOf(before, after)}}
}

func TestRecordStart(t *testing.T) {
	review := sessions.Review{Parts: []sessions.Part{{Agent: "main", SessionID: "old"}, {Agent: "critic", SessionID: "other"}}}
	recordStart(&review, "main", "1", true)
	recordStart(&review, "main", "2", false)
	recordStart(&review, "main", "3", false)
	forgetTurn(&review, "2")
	equal(t, review, sessions.Review{
		Parts:    []sessions.Part{{Agent: "critic", SessionID: "other"}, {Agent: "main", SessionID: "1"}, {Agent: "main", SessionID: "3"}},
		Sessions: []string{"1", "2", "3"},
	})
}

func TestRecord(t *testing.T) {
	f, left := changeOf(modified("f", "base", "now")).files[0], &file{File: checkout.File{Path: "f"}}
	head, rest := patch{file: f, continues: true}, patch{file: f}
	type turn struct {
		patch    patch
		finished bool
	}
	for _, tt := range []struct {
		name  string
		turns []turn
		want  string // the text of f that counts as seen
	}{
		{"it is finished", []turn{{rest, true}}, "now"},
		{"it is not", []turn{{rest, false}}, "then"},
		{"only its first lines are", []turn{{head, true}}, "then"},
		{"all its lines are", []turn{{head, true}, {rest, true}}, "now"},
		{"only its last lines are", []turn{{head, false}, {rest, true}}, "then"},
		{"its leaving the change is", []turn{{patch{file: left}, true}}, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			review, unfinished := sessions.Review{Seen: seenBy("main", "f", "base", "then")}, map[*file]bool{}
			var seen []*file
			for _, turn := range tt.turns {
				recordStart(&review, "main", "s", true)
				seen = record(&review, agent.Answer{SessionID: "s", MessageID: "m"}, turn.finished, part{turn.patch}, unfinished)
				equal(t, review.Parts, []sessions.Part{{Agent: "main", SessionID: "s", AnswerID: "m", Failed: !turn.finished}})
			}
			want := seenBy("main", "f", "base", tt.want)
			if tt.want == "" {
				clear(want["main"])
			}
			equal(t, review.Seen, want)
			equal(t, len(seen) == 1, tt.want == "now")
		})
	}
}

func TestMerge(t *testing.T) {
	// at has a report for each letter of titles.
	at := func(id string, first, last int, severity sessions.Severity, titles string) sessions.Finding {
		f := sessions.Finding{ID: id, Status: sessions.Open, Severity: severity, Place: sessions.Place{Path: "f", First: first, Last: last}}
		for _, title := range titles {
			f.Reports = append(f.Reports, sessions.Report{Title: string(title)})
		}
		return f
	}
	const low, medium, high = sessions.Low, sessions.Medium, sessions.High
	report, above, below := at("", 2, 4, medium, "r"), at("1", 1, 2, low, "a"), at("2", 4, 5, high, "b")
	fixed, stale := above, above
	fixed.Status, stale.Stale = sessions.Fixed, true

	type findings = []sessions.Finding
	for _, tt := range []struct {
		name              string
		findings, earlier findings
		want              sessions.Finding
		absorbed          []string
	}{
		{"on other lines", findings{at("1", 5, 6, low, "a")}, nil, report, nil},
		{"on a shared line", findings{above}, nil, at("1", 1, 4, medium, "ar"), nil},
		{"said twice", findings{at("1", 2, 4, medium, "r")}, nil, at("1", 2, 4, medium, "r"), nil},
		{"between two", findings{above, below}, nil, at("1", 1, 5, high, "abr"), []string{"2"}},
		{"between two whose ids are known", findings{above, below}, findings{above, below}, at("1", 1, 4, medium, "ar"), nil},
		{"on a fixed one", findings{fixed}, nil, report, nil},
		{"on a stale one", findings{stale}, nil, at("1", 2, 4, medium, "ar"), nil},
		{"on a dismissed one", findings{dismissed(above, "No.", false)}, nil, dismissed(at("1", 1, 2, medium, "ar"), "No.", false), nil},
		{"on a stale dismissal", findings{dismissed(stale, "No.", false)}, nil, report, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, absorbed := merge(tt.findings, report, "", tt.earlier)
			equal(t, got, tt.want)
			equal(t, absorbed, tt.absorbed)
		})
	}

	far := findings{at("1", 8, 9, low, "a"), dismissed(at("2", 8, 9, low, "b"), "No.", false)}
	for sameAs, want := range map[string]sessions.Finding{"1": at("1", 8, 9, medium, "ar"), "2": report, "unknown": report} {
		got, _ := merge(far, report, sameAs, far)
		equal(t, got, want)
	}
}
