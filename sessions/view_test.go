package sessions_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/sessions"
)

// A world is a store, and a plain record of what each project put there.
type world struct {
	t        *testing.T
	store    *sessions.Store
	notes    []sessions.Note    // oldest first
	sessions []sessions.Session // least recently updated first
	running  map[string]*sessions.Turn
}

func projects() []string { return []string{"", "/src/a", "/src/a/b"} }

func sees(viewer, project string) bool { return project == "" || project == viewer }

// Whatever any project does, each view answers exactly as the record says that
// it should, and answers for another project's id as for one that was made up.
func TestProjectsAreKeptApart(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		w := &world{t: t, store: open(t, t.TempDir()), running: map[string]*sessions.Turn{}}
		defer w.store.Close()
		actions := []func(*rapid.T, string){w.addNote, w.addNote, w.addNote, w.changeNote, w.prompt}
		for range rapid.IntRange(1, 16).Draw(rt, "steps") {
			action := actions[rapid.IntRange(0, len(actions)-1).Draw(rt, "action")]
			action(rt, rapid.SampledFrom(projects()).Draw(rt, "project"))
		}
		for _, viewer := range projects() {
			w.compareNotes(rt, viewer)
			w.compareSessions(rt, viewer)
		}
		for _, turn := range w.running {
			turn.Close()
		}
		same(rt, "check", w.store.Check(t.Context()), nil)
	})
}

func same(rt *rapid.T, what string, got, want any) {
	rt.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		rt.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) addNote(rt *rapid.T, viewer string) {
	view := w.store.For(viewer)
	note, add, project := sessions.Note{Text: "needle", Trusted: rapid.Bool().Draw(rt, "trusted")}, view.AddNote, viewer
	if rapid.Bool().Draw(rt, "global") {
		add, project = view.AddGlobalNote, ""
	}
	if i := rapid.IntRange(-1, len(w.notes)-1).Draw(rt, "supersedes"); i >= 0 {
		note.Supersedes = w.notes[i].ID
		if !sees(viewer, w.notes[i].Project) {
			same(rt, "superseding another project's note", second(add(w.t.Context(), note)), "note not found")
			return
		}
	}
	note.ID, note.Project = must(add(w.t.Context(), note)).ID, project
	w.notes = append(w.notes, note)
}

func (w *world) changeNote(rt *rapid.T, viewer string) {
	if len(w.notes) == 0 {
		return
	}
	i := rapid.IntRange(0, len(w.notes)-1).Draw(rt, "note")
	note, view, ctx := w.notes[i], w.store.For(viewer), w.t.Context()
	switch change := rapid.SampledFrom([]string{"move", "promote", "forget"}).Draw(rt, "change"); {
	case change == "move":
		same(rt, change, w.store.MoveNote(ctx, note.ID, viewer), nil)
		w.notes[i].Project = viewer
	case !sees(viewer, note.Project):
		same(rt, "promote", view.PromoteNote(ctx, note.ID), "note not found")
		same(rt, "forget", view.ForgetNote(ctx, note.ID), "note not found")
	case change == "promote":
		same(rt, change, view.PromoteNote(ctx, note.ID), nil)
		w.notes[i].Trusted = true
	default:
		same(rt, change, view.ForgetNote(ctx, note.ID), nil)
		w.notes = slices.Delete(w.notes, i, i+1)
		for j := range w.notes {
			if w.notes[j].Supersedes == note.ID {
				w.notes[j].Supersedes = note.Supersedes
			}
		}
	}
}

// prompt runs a turn in a new session or an idle one, and may leave it running.
func (w *world) prompt(rt *rapid.T, viewer string) {
	view, ctx := w.store.For(viewer), w.t.Context()
	// A long prompt is indexed at once, and a short one goes through the backlog.
	prompt := sessions.Message{Text: "needle" + strings.Repeat(" ", rapid.SampledFrom([]int{0, 20 << 10}).Draw(rt, "padding"))}
	session := sessions.Session{ID: sessions.NewSessionID(), Project: viewer}
	var turn *sessions.Turn
	if i := rapid.IntRange(-1, len(w.sessions)-1).Draw(rt, "session"); i >= 0 && sees(viewer, w.sessions[i].Project) && w.running[w.sessions[i].ID] == nil {
		session.ID = w.sessions[i].ID // If it was global, its step makes it the viewer's.
		w.sessions = slices.Delete(w.sessions, i, i+1)
		turn = must(view.ContinueTurn(ctx, session.ID, prompt))
	} else {
		turn = must(view.StartTurn(ctx, sessions.Session{ID: session.ID, Project: "/ignored"}, prompt))
	}
	w.sessions = append(w.sessions, session)
	must(turn.Append(ctx, step("output")))
	if rapid.Bool().Draw(rt, "running") {
		w.running[session.ID] = turn
	} else {
		turn.Close()
	}
}

// successors lists the notes that displace one, for a viewer.
func (w *world) successors(note sessions.Note, viewer string) (ids []string) {
	chain := []string{note.ID}
	for _, later := range w.notes {
		if !slices.Contains(chain, later.Supersedes) {
			continue
		}
		chain = append(chain, later.ID)
		if sees(viewer, later.Project) && (later.Trusted || !note.Trusted && later.Supersedes == note.ID) {
			ids = append(ids, later.ID)
		}
	}
	return ids
}

func (w *world) compareNotes(rt *rapid.T, viewer string) {
	view, ctx := w.store.For(viewer), w.t.Context()
	var current []sessions.Note
	for _, note := range slices.Backward(w.notes) {
		got, err := view.Note(ctx, note.ID)
		if !sees(viewer, note.Project) {
			same(rt, "another project's note", err, second(view.Note(ctx, "note_999")))
			continue
		}
		same(rt, "project", got.Project, note.Project)
		if got.Supersedes != "" {
			same(rt, "the note that it names", second(view.Note(ctx, got.Supersedes)), nil)
		}
		if want := w.successors(note, viewer); want == nil && got.SupersededBy == "" {
			current = append(current, note)
		} else if !slices.Contains(want, got.SupersededBy) {
			rt.Fatalf("from %q, %s is superseded by %q, want one of %v", viewer, note.ID, got.SupersededBy, want)
		}
	}
	for _, filter := range []sessions.NoteFilter{{}, {Limit: 2}, {TrustedOnly: true}, {TrustedOnly: true, Limit: 1}} {
		want := slices.DeleteFunc(slices.Clone(current), func(n sessions.Note) bool { return filter.TrustedOnly && !n.Trusted })
		if filter.Limit > 0 {
			want = want[:min(len(want), filter.Limit)]
		}
		same(rt, "listing from "+viewer, idsOf(must(view.Notes(ctx, filter))), idsOf(want))
		same(rt, "search from "+viewer, idsOf(must(view.SearchNotes(ctx, "needle", filter))), idsOf(want))
	}
}

func idsOf(notes []sessions.Note) (ids []string) {
	for _, note := range notes {
		ids = append(ids, note.ID)
	}
	return ids
}

func (w *world) compareSessions(rt *rapid.T, viewer string) {
	view, ctx := w.store.For(viewer), w.t.Context()
	var want, listed, found []string
	for _, session := range slices.Backward(w.sessions) {
		lastStep := branch(w.t, w.store, session.ID)[0]
		if sees(viewer, session.Project) {
			want = append(want, session.ID)
			same(rt, "project", must(view.Session(ctx, session.ID)).Project, session.Project)
			same(rt, "outputs", view.LoadOutputs(ctx, &lastStep), nil)
			continue
		}
		same(rt, "another project's session", w.tryEveryRoute(view, session.ID), w.tryEveryRoute(view, "mcp_unknown"))
		same(rt, "another project's outputs", view.LoadOutputs(ctx, &lastStep), "message not found")
	}
	for _, session := range must(view.Sessions(ctx, 2)) {
		listed = append(listed, session.ID)
	}
	same(rt, "listing from "+viewer, listed, want[:min(len(want), 2)])
	for _, hit := range must(view.SearchSessions(ctx, "needle", 0)) {
		if !slices.Contains(found, hit.SessionID) {
			found = append(found, hit.SessionID)
		}
	}
	same(rt, "search from "+viewer, found, want)
}

// tryEveryRoute returns the error of each method that takes a session's id.
func (w *world) tryEveryRoute(view *sessions.View, id string) error {
	ctx := w.t.Context()
	_, _, err := view.LastTurn(ctx, id)
	errs := []error{
		err, second(view.Session(ctx, id)), second(view.State(ctx, id)), third(view.TranscriptTail(ctx, id, 1)),
		second(view.ContinueTurn(ctx, id, sessions.Message{Text: "intruder"})),
	}
	for _, err := range view.Branch(ctx, id) {
		errs = append(errs, err)
	}
	for _, err := range view.TranscriptBefore(ctx, id, "") {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
