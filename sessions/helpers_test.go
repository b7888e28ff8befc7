package sessions_test

import (
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"openprogram.internal/sessions"
)

func open(tb testing.TB, dir string) *sessions.Store {
	tb.Helper()
	store := sessions.New(dir)
	tb.Cleanup(func() { check(tb, store.Close()) })
	return store
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func third[T, U any](_ T, _ U, err error) error { return err }

func wantError(tb testing.TB, got, want error) {
	tb.Helper()
	if !errors.Is(got, want) {
		tb.Fatalf("got error %v, want %v", got, want)
	}
}

func wantFault(tb testing.TB, err error, public string) {
	tb.Helper()
	fault, ok := errors.AsType[*sessions.Fault](err)
	if !ok || fault.Public() != public {
		tb.Fatalf("got error %v, want a fault that says %q", err, public)
	}
	if !strings.Contains(fault.Error(), "state.db") || strings.Contains(fault.Public(), "/") {
		tb.Errorf("the owner, and only the owner, should get a path: %q, %q", fault, fault.Public())
	}
}

// converse runs one turn with a step, in a new session if id is "". It returns
// the session's id and the answer's.
func converse(tb testing.TB, store *sessions.Store, id, prompt, answer string) (sessionID, answerID string) {
	tb.Helper()
	var turn *sessions.Turn
	if id == "" {
		turn = must(store.StartTurn(tb.Context(), sessions.Session{ID: sessions.NewSessionID()}, sessions.Message{Text: prompt}))
	} else {
		turn = must(store.ContinueTurn(tb.Context(), id, sessions.Message{Text: prompt}))
	}
	defer turn.Close()
	must(turn.Append(tb.Context(), step("stepword "+prompt)))
	return turn.Session().ID, must(turn.Append(tb.Context(), sessions.Message{Kind: sessions.Answer, Text: answer})).ID
}

func step(output string) sessions.Message {
	return sessions.Message{Kind: sessions.Step, Text: "stepword", Calls: []sessions.Call{
		{ID: "call_1", Name: "memory_search", Arguments: []byte(`{}`), Output: sessions.Output{Text: output}},
	}}
}

func branch(tb testing.TB, store *sessions.Store, id string) (messages []sessions.Message) {
	tb.Helper()
	for m, err := range store.Branch(tb.Context(), id) {
		check(tb, err)
		messages = append(messages, m)
	}
	return messages
}

func transcript(tb testing.TB, store *sessions.Store, id string) string {
	tb.Helper()
	var texts []string
	messages, _, err := store.TranscriptTail(tb.Context(), id, math.MaxInt)
	check(tb, err)
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, " ")
}

func addNote(tb testing.TB, store *sessions.Store, text string, tags ...string) sessions.Note {
	tb.Helper()
	return must(store.AddNote(tb.Context(), sessions.Note{Text: text, Tags: tags}))
}

// tamper changes the database as another program would.
func tamper(tb testing.TB, dir, script string) {
	tb.Helper()
	conn := must(sqlite.OpenConn(filepath.Join(dir, "state.db"), sqlite.OpenReadWrite, sqlite.OpenCreate))
	check(tb, sqlitex.ExecuteScript(conn, script, nil))
	check(tb, conn.Close())
}
