package sessions

import (
	"fmt"
	"strings"
	"testing"

	"openprogram.internal/sessions/internal/db"
)

// seeded fills a store in one commit, which the exported methods cannot do.
func seeded(tb testing.TB, n int, add func(tx *db.Tx, i int)) *Store {
	s := New(tb.TempDir())
	tb.Cleanup(func() { s.Close() })
	err := s.db.Write(tb.Context(), func(tx *db.Tx) error {
		for i := range n {
			add(tx, i)
		}
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// In manyNotes, the oldest is trusted, and alone in having "zebra", and in
// having both "even" and "odd".
func manyNotes(tb testing.TB, n int) *Store {
	return seeded(tb, n, func(tx *db.Tx, i int) {
		text := fmt.Sprintf("the project team ships release r%d of service s%d on an %s day", i, i%500, [...]string{"even", "odd"}[i%2])
		if i == 0 {
			text += " or an odd one, says a zebra " + strings.Repeat("at length ", 200)
		}
		note := Note{Text: text, Trusted: i == 0}
		insertNote(tx, note, note.document())
	})
}

func TestOldNoteIsFoundAmongCommonWords(t *testing.T) {
	s := manyNotes(t, 4000)
	for query, want := range map[string]string{
		"project zebra": "note_1", "which team ships the release with a zebra": "note_1", "odd even": "note_1",
		"project r7": "note_8", "project team": "note_4000",
	} {
		notes, err := s.SearchNotes(t.Context(), query, NoteFilter{Limit: 8})
		if err != nil || len(notes) != 8 {
			t.Fatalf("%q: got %d notes, %v", query, len(notes), err)
		}
		if notes[0].ID != want {
			t.Errorf("%q: got %s first, want %s", query, notes[0].ID, want)
		}
	}
}

func BenchmarkSearchNotes(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		s := manyNotes(b, n)
		for _, c := range []struct {
			name, query string
			trusted     bool
		}{
			{"rare", "zebra", false},
			{"common", "project team release", false},
			{"mixed", "project zebra", false},
			{"disjoint", "even odd", false},
			{"recall", numbered(100_000) + " project", true},
		} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					if notes, err := s.SearchNotes(b.Context(), c.query, NoteFilter{TrustedOnly: c.trusted, Limit: 8}); len(notes) == 0 {
						b.Fatal("found nothing: ", err)
					}
				}
			})
		}
	}
}

// manyProjects has n notes that alternate between two large projects, except that
// note_2 is the only one of a project that lies between those in the index.
func manyProjects(tb testing.TB, n int) *Store {
	return seeded(tb, n, func(tx *db.Tx, i int) {
		note := Note{Text: fmt.Sprintf("the project team ships release r%d", i), Project: [...]string{"/first", "/last"}[i%2]}
		if i == 1 {
			note.Project = "/small"
		}
		insertNote(tx, note, note.document())
	})
}

func TestSmallProjectIsFoundBesideLargeOnes(t *testing.T) {
	notes, err := manyProjects(t, 4000).For("/small").SearchNotes(t.Context(), "project team", NoteFilter{Limit: 8})
	if err != nil || len(notes) != 1 || notes[0].ID != "note_2" {
		t.Errorf("got %v, %v, want only note_2", notes, err)
	}
}

func TestAProjectRanksAsTheGlobalNotesDo(t *testing.T) {
	texts := []string{"getUserById in C#", "the user configuration", "config user", "get the user", "ошибки сервера", "user"}
	s := seeded(t, 2*len(texts), func(tx *db.Tx, i int) {
		note := Note{Text: texts[i/2], Project: [...]string{"", "/app"}[i%2]}
		insertNote(tx, note, note.document())
	})
	for _, query := range []string{"getUser", "config user", "C#", "ошибка"} {
		notes, err := s.For("/app").SearchNotes(t.Context(), query, NoteFilter{})
		if err != nil || len(notes) == 0 || len(notes)%2 != 0 {
			t.Fatalf("%q: got %v, %v", query, notes, err)
		}
		for i := 0; i < len(notes); i += 2 {
			if notes[i].Text != notes[i+1].Text {
				t.Errorf("%q: %q is not beside its twin", query, notes[i].Text)
			}
		}
	}
}

func BenchmarkSearchProject(b *testing.B) {
	s := manyProjects(b, 100_000)
	for _, project := range []string{"/small", "/first"} {
		b.Run(project[1:], func(b *testing.B) {
			for b.Loop() {
				if notes, err := s.For(project).SearchNotes(b.Context(), "project team release", NoteFilter{Limit: 8}); len(notes) == 0 {
					b.Fatal("found nothing: ", err)
				}
			}
		})
	}
}

func numbered(words int) string {
	var text []byte
	for i := range words {
		text = fmt.Appendf(text, "w%d ", i)
	}
	return string(text)
}
