package sessions

import (
	"slices"

	"openprogram.internal/sessions/internal/db"
)

// holdsOwnNote reports whether any of the notes is the view's project's.
func (v *View) holdsOwnNote(tx *db.Tx, ids []string) bool {
	return v.project != "" && slices.ContainsFunc(ids, func(id string) bool {
		return tx.Int("SELECT 1 FROM notes WHERE key = ? AND project = ?", noteIDs.key(id), v.project) == 1
	})
}

// adopt makes a global session the project's, because it is taking in something that
// may be the project's: a tool's result, an attachment or a note. It is part of the
// transaction that stores that, so no crash or race can leave the session global.
func (v *View) adopt(tx *db.Tx, session *sessionRow) {
	if session.Project != "" || v.project == "" {
		return
	}
	// What was said before moves to the project's partition of the search index.
	indexBacklog(tx)
	messages := sizedMessages(tx, "WHERE session = ? AND active = 1 ORDER BY key", session.key)
	unindex(tx, *session, messages, indexedText(messages) <= maxErasedInPlace)

	session.Project = v.project
	addProject(tx, session.Project)
	tx.Exec("UPDATE sessions SET project = ? WHERE key = ?", session.Project, session.key)
	partition := partitionOf(tx, session.Project)
	for _, m := range messages {
		activate(tx, partition, m.key)
	}
}
