package sessions

import "openprogram.internal/sessions/internal/db"

// adopt makes a global session the project's that is about to add to it. Any
// message may hold what is the project's, since even a prompt can quote a file.
// So it is part of that message's transaction, and no crash or race can leave
// the message global.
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
