package sessions_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"openprogram.internal/sessions"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func on(branch string) sessions.Site {
	return sessions.Site{Repository: "/app", Branch: branch, WorkTree: "/app"}
}

// saveRound stores a round with a session, and returns the review's id.
func saveRound(t *testing.T, store *sessions.Store, at sessions.Site, u sessions.Update) string {
	t.Helper()
	claim, r, err := store.ClaimReview(t.Context(), at, "")
	check(t, err)
	defer claim.Close()
	session, _ := converse(t, store, "", "Review", "Fine.")
	r.Parts = []sessions.Part{{SessionID: session}}
	check(t, claim.Save(t.Context(), &r, u))
	return r.ID
}

func TestABranchHasOneReview(t *testing.T) {
	store := open(t, t.TempDir())
	claim, first, err := store.ClaimReview(t.Context(), on("a"), "")
	check(t, err)
	wantError(t, third(store.ClaimReview(t.Context(), on("a"), "")), sessions.ErrBusy) // It is not even stored yet.
	check(t, claim.Save(t.Context(), &first, sessions.Update{}))
	claim.Close()

	elsewhere := func(at sessions.Site) sessions.Site { at.WorkTree = "/tree"; return at }
	ids := map[string]bool{}
	for _, at := range []sessions.Site{on("b"), on(sessions.Detached), elsewhere(on(sessions.Detached)), {Repository: "/lib", Branch: "a"}} {
		ids[saveRound(t, store, at, sessions.Update{})] = true
	}
	equal(t, len(ids), 4)
	equal(t, ids[first.ID], false)
	equal(t, saveRound(t, store, elsewhere(on("a")), sessions.Update{}), first.ID)
}

func TestCopiesDoNotPileUp(t *testing.T) {
	dir := t.TempDir()
	store, digests := open(t, dir), []string{"1", "2", "3", "4", "5"}
	update := sessions.Update{Findings: []sessions.Finding{{Status: sessions.Open}}}
	for _, digest := range digests {
		update.Readings = append(update.Readings, sessions.Reading{Reviewer: "main", Path: "f", Version: sessions.Version{New: digest}, Text: "text"})
	}
	ids := map[string]string{}
	for _, branch := range []string{"busy", "gone", "idle", "resting"} {
		ids[branch] = saveRound(t, store, on(branch), update)
	}
	for branch, days := range map[string]time.Duration{"idle": 31, "resting": 29} {
		tamper(t, dir, fmt.Sprintf(`UPDATE copies SET created_at = created_at - %d WHERE review IN (SELECT key FROM reviews WHERE branch = '%s');
			UPDATE reviews SET updated_at = updated_at - %[1]d WHERE branch = '%[2]s';`, (days*24*time.Hour).Microseconds(), branch))
	}
	saveRound(t, store, on("busy"), sessions.Update{Branches: []string{"idle", "resting"}})

	for branch, want := range map[string]int{"busy": 4, "gone": 0, "idle": 0, "resting": 4} {
		copies, findings := must(store.Copies(t.Context(), ids[branch], digests)), must(store.Review(t.Context(), ids[branch])).Findings
		if len(copies) != want || len(findings) != 1 || want > 0 && copies[0].Digest != "5" {
			t.Errorf("%s has the copies %v and the findings %v", branch, copies, findings)
		}
	}
	equal(t, len(must(store.Readings(t.Context(), "/app", []string{"f"}))["f"]), 20)
}

func TestAnotherProjectsReadingsAreNotSeen(t *testing.T) {
	store := open(t, t.TempDir())
	claim, r, err := store.For("/a").ClaimReview(t.Context(), on("main"), "")
	check(t, err)
	defer claim.Close()
	check(t, claim.Save(t.Context(), &r, sessions.Update{Readings: []sessions.Reading{{Path: "f", Version: sessions.Version{New: "1"}, Text: "text"}}}))
	for project, want := range map[string]int{"/a": 1, "/b": 0} {
		view := store.For(project)
		readings, copies := must(view.Readings(t.Context(), "/app", []string{"f"})), must(view.Copies(t.Context(), r.ID, []string{"1"}))
		equal(t, []int{len(readings), len(copies), len(must(view.Reviews(t.Context(), "/app")))}, []int{want, want, want})
	}
}

// oldReviews are two of one work tree, as schema 2 stored them, and a damaged one.
const oldReviews = `
INSERT INTO sessions (key, id, head, created_at, updated_at, agent, source, principal, title) VALUES (1, 's1', 0, 5, 7, '', '', '', ''), (2, 's2', 0, 5, 9, '', '', '', '');
INSERT INTO reviews VALUES
	(1, 'older', 1, '', '/app', CAST('{"repository":"/app","subject":{"path":""},"focus":"","effort":"","parts":null,"seen":{}}' AS BLOB)),
	(2, 'newer', 2, '', '/app', CAST('{"repository":"/app","subject":{"path":"src"},"focus":"Locks.","effort":"low","agents":["main"],"round":2,
		"parts":[{"agent":"main","session_id":"s2"}],"seen":{"main":{"f":{"old":"o","new":"n","notes":""}},"idle":null}}' AS BLOB)),
	(3, 'damaged', 3, '', '/app', CAST('{' AS BLOB));
INSERT INTO review_sessions VALUES (1, 1), (2, 2);
INSERT INTO review_texts VALUES (2, 'n', 'text');
INSERT INTO findings VALUES
	(4, 2, CAST('{"status":"fixed","severity":"high","path":"f","quote":"q","stale":true,"reports":[{"title":"A"},{"title":"B"}],"reason":"","by_owner":false}' AS BLOB)),
	(5, 2, CAST('{"status":"dismissed","severity":"low","path":"caller","quote":"q","stale":false,"reports":[{"title":"C"}],"reason":"No.","by_owner":false}' AS BLOB));
INSERT INTO dismissals VALUES (2, '/app', CAST('{"path":"f","title":"D","reason":"Meant."}' AS BLOB));
PRAGMA application_id = 0x4d435053; PRAGMA user_version = 2;`

func TestReviewsOfSchema2Migrate(t *testing.T) {
	dir := t.TempDir()
	tamper(t, dir, string(must(os.ReadFile("schema/1.sql")))+string(must(os.ReadFile("schema/2.sql")))+oldReviews)
	store := open(t, dir)
	const high, low = sessions.High, sessions.Low
	equal(t, must(store.Review(t.Context(), "newer")), sessions.Review{
		ID: "newer", Site: on(""), UpdatedAt: time.UnixMicro(9), Round: 2, State: sessions.Stopped,
		Flags: sessions.Flags{Subject: sessions.Subject{Paths: sessions.Paths{"src"}}, Focus: "Locks.", Effort: "low", Agents: []string{"main"}},
		Parts: []sessions.Part{{Agent: "main", SessionID: "s2", Paths: []string{"f"}}},
		Findings: []sessions.Finding{{
			ID: "finding_4", Status: sessions.Fixed, Severity: high, Place: sessions.Place{Path: "f", Quote: "q"}, Stale: true,
			Reports: []sessions.Report{{Severity: high, Quote: "q", Title: "A"}, {Severity: high, Quote: "q", Title: "B"}},
			Causes:  []string{}, Marks: []string{"n"}, Fixes: []sessions.Fix{{Files: []string{"f"}, Marks: []string{"n"}}},
		}, {
			ID: "finding_5", Status: sessions.Dismissed, Reason: "No.", Severity: low, Place: sessions.Place{Path: "caller", Quote: "q"},
			Reports: []sessions.Report{{Severity: low, Quote: "q", Title: "C"}},
			Causes:  []string{"f"}, Marks: []string{}, Fixes: []sessions.Fix{},
		}},
		Dismissals: []sessions.Dismissal{{FindingID: "finding_2", Place: sessions.Place{Path: "f"}, Title: "D", Reason: "Meant."}},
	})
	equal(t, must(store.Readings(t.Context(), "/app", []string{"f"}))["f"],
		[]sessions.Reading{{ReviewID: "newer", Reviewer: "\nmain\n\nlow\nLocks.", Path: "f", Version: sessions.Version{Old: "o", New: "n"}}})
	equal(t, must(store.Copies(t.Context(), "newer", []string{"n"})), []sessions.Copy{{Digest: "n", Text: "text"}})

	// The last goes to the first branch that asks for it, and the one before it to none.
	equal(t, must(store.OldReviewAt(t.Context(), on("a"))), "newer")
	claim, newer, err := store.ClaimReview(t.Context(), on("a"), "newer")
	check(t, err)
	check(t, claim.Save(t.Context(), &newer, sessions.Update{}))
	claim.Close()
	equal(t, saveRound(t, store, on("a"), sessions.Update{Findings: []sessions.Finding{{}}}), "newer")
	equal(t, must(store.ReviewsWith(t.Context(), "finding_6")), []string{"newer"})
	equal(t, must(store.OldReviewAt(t.Context(), on("b"))), "")
	claim, older, err := store.ClaimReview(t.Context(), on("a"), "older")
	check(t, err)
	claim.Close()
	equal(t, []string{older.ID, older.Branch}, []string{"older", ""})
}
