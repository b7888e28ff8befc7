package review

import (
	"testing"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/sessions"
)

func TestGather(t *testing.T) {
	binary := modified("logo", "", "")
	binary.Omission = checkout.Binary
	c := changeOf(modified("a", "base", "now"), binary)
	c.others = map[string]*file{"left": {File: checkout.File{Path: "left"}, version: sessions.Version{New: digest("base\n")}}}
	finished, withNotes := versionOf("base", "now"), versionOf("base", "now")
	withNotes.Notes = "was a plain file, is an executable"

	type seen = map[string]sessions.Version
	for _, tt := range []struct {
		name string
		seen seen
		want map[string]string // by path, the digest that its patch starts from
	}{
		{"nothing was finished", nil, map[string]string{"a": ""}},
		{"this version was finished", seen{"a": finished}, nil},
		{"it has been edited", seen{"a": versionOf("base", "then")}, map[string]string{"a": digest("then\n")}},
		{"its mode has changed", seen{"a": withNotes}, map[string]string{"a": digest("now\n")}},
		{"its base has moved", seen{"a": versionOf("older", "now")}, map[string]string{"a": ""}},
		{"a file has left the change", seen{"a": finished, "left": versionOf("base", "then")}, map[string]string{"left": digest("then\n")}},
		{"it left as it was finished", seen{"a": finished, "left": versionOf("older", "base")}, nil},
		{"somebody else has edited it since", seen{"a": finished, "left": versionOf("older", "mine")}, nil},
		{"a file has been hidden", seen{"a": finished, "hidden": versionOf("base", "then")}, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := map[string]string{}
			for _, p := range gather(c, tt.seen) {
				got[p.file.Path] = p.since
			}
			equal(t, got, tt.want)
		})
	}
}

func TestPatchText(t *testing.T) {
	renamed, deleted := modified("b", "old", "=== new"), modified("gone", "one two", "")
	renamed.Status, renamed.OldShown, renamed.Notes, renamed.Hunks[0].Heading = checkout.Renamed, "app/a", []string{"an executable"}, "func f() {"
	deleted.Status = checkout.Deleted
	equal(t, part(gather(changeOf(renamed, deleted), nil)).text(), `=== app/b (renamed from app/a; an executable)
@@ func f() {
     - old
   1 + ===
   2 + new

=== app/gone (deleted)
@@
   1 - one
   2 - two
`)
}
