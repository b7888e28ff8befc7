package review

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/runtime/share"
	"openprogram.internal/sessions"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// secret is masked in every change of these tests.
const secret = "sk-test-0123456789"

// changeOf is a change to a repository that is shared as "app".
func changeOf(files ...checkout.File) *change {
	folder := share.New(share.Options{Shares: []share.Spec{{Name: "app", Dir: "/no/such/repo"}}}).Places("app")[0].Folder
	var source checkout.Source
	source.Masks.Secrets = redact.New(secret)
	c := newChange(source, selection{})
	c.take(files)
	c.complete(checkout.Diff{Folder: folder, Top: folder.Dir()})
	c.commits, c.coverage = new(change), &coverage{reviewID: "own", byPath: map[string][]sessions.Reading{}}
	return c
}

// modified has a line for each word of its texts, and a hunk that replaces them all.
func modified(path, before, after string) checkout.File {
	var hunk git.Hunk
	for i, word := range strings.Fields(before) {
		hunk.Lines = append(hunk.Lines, git.Line{Kind: git.Removed, Old: i + 1, New: 1, Text: word})
	}
	for i, word := range strings.Fields(after) {
		hunk.Lines = append(hunk.Lines, git.Line{Kind: git.Added, New: i + 1, Text: word})
	}
	return checkout.File{
		Status: checkout.Modified, Path: path, OldPath: path, Shown: "app/" + path,
		Texts: git.Texts{Old: textOf(before), New: textOf(after)}, Hunks: []git.Hunk{hunk},
	}
}

func textOf(words string) (text string) {
	for word := range strings.FieldsSeq(words) {
		text += word + "\n"
	}
	return text
}

// findingAt is an open finding that quotes a file with a line for each word.
func findingAt(id, path, words, quote string) sessions.Finding {
	place, _ := anchor.Find(anchor.NewFile(path, textOf(words), modified(path, "", words).Hunks), quote, 0, nil)
	return sessions.Finding{
		ID: id, Status: sessions.Open, Severity: sessions.Low, Place: place,
		Reports: []sessions.Report{{Agent: "main", Severity: sessions.Low, Quote: quote, Title: "Title " + id, Detail: "Detail."}},
	}
}

func dismissed(f sessions.Finding, reason string) sessions.Finding {
	f.Status, f.Reason = sessions.Dismissed, reason
	return f
}

func ownersDismissal(f sessions.Finding) sessions.Dismissal {
	return sessions.Dismissal{FindingID: f.ID, Place: f.Place, Stale: f.Stale, Title: f.Reports[0].Title, Reason: "Intended."}
}

// patchesOf returns a whole patch for each file.
func patchesOf(c *change) []patch {
	cover(c, map[string]string{"main": "name"}, false)
	patches := gather(c, "main", "name", "")
	layOut(patches, true)
	return patches
}

func TestLookUp(t *testing.T) {
	renamed, binary := modified("new", "a", "b"), modified("logo", "", "")
	renamed.OldPath, binary.Omission = "old", checkout.Binary
	c := changeOf(renamed, binary, modified(secret, "a", "b"))
	c.others = map[string]*file{"other": {File: checkout.File{Path: "other"}}}
	for path, want := range map[string]string{
		"new": "new", "old": "new", "other": "other", "[redacted]": "[redacted]", "logo": "", "unknown": "", secret: "",
	} {
		got := ""
		if f := c.lookUp(path); f != nil {
			got = f.Path
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
