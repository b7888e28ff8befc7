package sessions

import (
	_ "embed"

	"openprogram.internal/sessions/internal/search"
)

//go:embed schema/1.sql
var schema1 string

//go:embed schema/2.sql
var schema2 string

//go:embed schema/3.sql
var schema3 string

// migrations build the schema. A released one never changes: add another.
func migrations() []string { return []string{schema1, schema2, schema3} }

const (
	// messageIndex holds the prompts and answers of active branches, except
	// those that are still in the backlog.
	messageIndex search.Table = "message_index"
	// noteIndex holds the notes that are not superseded everywhere.
	noteIndex search.Table = "note_index"
	// trustedNoteIndex holds trusted notes a second time, so that recalling
	// them costs the same however many others there are.
	trustedNoteIndex search.Table = "trusted_note_index"
)

// consistencyChecks are queries for the rules that the schema cannot state.
// Each row that one returns describes a breach.
func consistencyChecks() []string {
	const indexedNotes = `SELECT p.key, n.key FROM notes n JOIN projects p ON p.dir = n.project
		WHERE n.key NOT IN (SELECT note FROM supersessions WHERE project = '')`
	return []string{
		indexCheck(messageIndex, "SELECT p.key, m.key FROM "+searchable+" AND m.key <= "+newestIndexed),
		indexCheck(noteIndex, indexedNotes),
		indexCheck(trustedNoteIndex, indexedNotes+" AND trusted"),
		`SELECT 'the head of session ' || id || ' is not the end of its branch' FROM sessions s
		 WHERE head <> (SELECT coalesce(max(key), 0) FROM messages WHERE session = s.key AND active = 1)`,
		`SELECT 'message ' || m.key || ' does not follow from its parent'
		 FROM messages m LEFT JOIN messages p ON p.key = m.parent AND p.session = m.session
		 WHERE m.depth <> coalesce(p.depth, 0) + 1 OR m.active > p.active`,
		`SELECT 'message ' || key || ' has lost a call or an output' FROM messages m
		 WHERE call_count <> (SELECT count(*) FROM calls JOIN outputs ON call = calls.key WHERE message = m.key)`,
	}
}

func indexCheck(index search.Table, wanted string) string {
	indexed := index.Contents()
	return "SELECT '" + string(index) + " is out of step with its table'" +
		" WHERE EXISTS (" + indexed + " EXCEPT " + wanted + ") OR EXISTS (" + wanted + " EXCEPT " + indexed + ")"
}
