package sessions_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/sessions"
)

// However turns, rewinds, deletions and searches interleave with the batches,
// a search finds exactly the answers that are on an active branch.
func TestSearchSeesThroughTheBacklog(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		store, ctx := open(t, t.TempDir()), t.Context()
		defer store.Close()
		var ids [2]string
		var answers [2][]string // on any branch
		pick := rapid.IntRange(0, 1)
		turn := func(rt *rapid.T, padding string) {
			i, answer := pick.Draw(rt, "session"), ""
			ids[i], answer = converse(t, store, ids[i], "question", "needle"+padding)
			answers[i] = append(answers[i], answer)
		}
		for range rapid.IntRange(0, 12).Draw(rt, "first turns") {
			turn(rt, "")
		}
		for range 6 {
			switch i := pick.Draw(rt, "session"); rapid.SampledFrom([]string{"turn", "long turn", "rewind", "delete", "search"}).Draw(rt, "action") {
			case "turn":
				turn(rt, "")
			case "long turn":
				turn(rt, strings.Repeat(" ", 20<<10))
			case "rewind":
				if ids[i] != "" {
					check(t, store.Rewind(ctx, ids[i], rapid.SampledFrom(answers[i]).Draw(rt, "to")))
				}
			case "delete":
				if ids[i] != "" {
					check(t, store.DeleteSession(ctx, ids[i]))
					ids[i], answers[i] = "", nil
				}
			case "search":
				must(store.SearchSessions(ctx, "needle", 1))
			}
		}
		check(t, store.Check(ctx))
		var got, want []string
		for _, hit := range must(store.SearchSessions(ctx, "needle", 0)) {
			got = append(got, hit.MessageID)
		}
		for _, id := range slices.DeleteFunc(ids[:], func(id string) bool { return id == "" }) {
			for _, m := range branch(t, store, id) {
				if m.Kind == sessions.Answer {
					want = append(want, m.ID)
				}
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			rt.Fatalf("found %v, want %v", got, want)
		}
	})
}
