// Package format lays a review out. Each format is a function of one
// [review.Result]: [Text] for a person, [JSON] for a program, [Page] for a host's
// model, and [SARIF] for a code scanner.
//
// What a model or a repository wrote is never trusted, so each format escapes it
// in its own way.
package format

import (
	"cmp"
	"encoding/json"

	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// hiddenNote counts the hidden files, which no format names. It may be empty.
func hiddenNote(r review.Result) string {
	if r.Hidden == 0 {
		return ""
	}
	return "The owner's rules hide " + tool.Count(r.Hidden, "changed file") + " from reviewers."
}

func why(u sessions.Unreviewed) string { return cmp.Or(u.Why, "no reviewer finished it") }

func marshal(v any) json.RawMessage {
	encoded, _ := tool.Marshal(v) // The formats hold only strings, numbers and truth values.
	return encoded
}
