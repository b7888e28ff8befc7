package review

import (
	"fmt"
	"testing"
	"time"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/sessions"
)

// A look is one round's sight of a finding, in files that have a line for each word.
type look struct {
	f, g string
	// finished means that a reviewer had finished f before, and closes that one now closes the finding.
	finished, closes bool
	want             string
}

func TestRecall(t *testing.T) {
	const (
		far      = " p q r s t "
		reported = "a bug b" + far + "z"
	)
	for name, looks := range map[string][]look{
		"its code moves":                 {{f: "x y " + reported, want: "open at 4"}},
		"its code is edited":             {{f: "a fix b", want: "open at 2, stale"}, {f: "a fix b", finished: true, want: "open at 2, stale"}},
		"its file leaves and comes back": {{g: "x", want: "open at 2, stale, aside"}, {f: reported, finished: true, want: "open at 2"}},
		"an older version never had it":  {{f: "a b", finished: true, want: "open at 2, stale, aside"}},
		"a fix is of its own version": {
			{f: "a fix b", closes: true, want: "fixed at 2, stale"},
			{f: reported, finished: true, want: "open at 2"},
			{f: "a fix b", finished: true, want: "fixed at 2, stale"},
			{f: "a better b", want: "fixed at 2, stale"},
		},
		"a fix says nothing of another edit": {
			{f: "a fix b", closes: true, want: "fixed at 2, stale"},
			{f: reported, finished: true, want: "open at 2"},
			{f: "a tweak b", want: "open at 2, stale"},
		},
		"nor of one that was left open": {
			{f: "a tweak b", want: "open at 2, stale"},
			{f: "a fix b", closes: true, want: "fixed at 2, stale"},
			{f: "a tweak b", finished: true, want: "open at 2, stale"},
		},
		"a guard fixes it": {
			{f: "a guard bug b" + far + "z", closes: true, want: "fixed at 3"},
			{f: "a guard bug b" + far + "edited", want: "fixed at 3"},
			{f: "a bug b" + far + "edited", want: "open at 2"},
		},
		"a guard far off is undone": {
			{f: reported + " guard", closes: true, want: "fixed at 2"},
			{f: reported, finished: true, want: "open at 2"},
			{f: reported + " edit", want: "open at 2"},
		},
		"the fix may be in either file": {
			{f: reported + " comment", g: "fix", closes: true, want: "fixed at 2"},
			{f: reported + " comment", finished: true, want: "open at 2"},
		},
		"another file fixes it": {
			{f: reported, g: "fix", finished: true, closes: true, want: "fixed at 2"},
			{f: reported, g: "fix more", finished: true, want: "fixed at 2"},
			{f: reported, finished: true, want: "open at 2"},
			{f: reported, g: "fix more", finished: true, want: "fixed at 2"},
			{f: reported, finished: true, want: "open at 2"},
			{f: reported, g: "unknown", finished: true, want: "open at 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			first := changeOf(modified("f", "", reported))
			f := first.confirm(findingAt("1", "f", reported, "bug"), first.files[0])
			for i, l := range looks {
				c := changeWith(l)
				if f = recall(c, []sessions.Finding{f}, nil)[0]; l.closes {
					f = c.closed(f)
				}
				if got := stateOf(f); got != l.want {
					t.Fatalf("look %d: got %s, want %s", i+1, got, l.want)
				}
			}
		})
	}
}

// changeWith adds the files that have words, and lacks the others.
func changeWith(l look) *change {
	var files []checkout.File
	others := map[string]*file{}
	for _, f := range []checkout.File{modified("f", "", l.f), modified("g", "", l.g)} {
		if f.Texts.New != "" {
			files = append(files, f)
		} else {
			others[f.Path] = &file{File: checkout.File{Path: f.Path}, version: versionOf(f)}
		}
	}
	c := changeOf(files...)
	if c.others = others; l.finished {
		c.coverage.add("name", c.files[0], c.files[0].version)
	}
	cover(c, map[string]string{"main": "name"}, false)
	return c
}

func stateOf(f sessions.Finding) string {
	return fmt.Sprint(f.Status, " at ", f.Line, map[bool]string{true: ", stale"}[f.Stale], map[bool]string{true: ", aside"}[f.Aside])
}

func TestAFindingFollowsARenameAndGoesBack(t *testing.T) {
	const words = "a bug b"
	renamed := modified("new", words, words)
	renamed.OldPath = "f"
	for name, c := range map[string]*change{"git sees it": changeOf(renamed), "git does not": changeWith(look{g: words})} {
		moved := recall(c, []sessions.Finding{findingAt("1", "f", words, "bug")}, nil)
		back := recall(changeWith(look{f: words}), moved, nil)
		if moved[0].Path != c.files[0].Path || stateOf(moved[0]) != "open at 2" || back[0].Path != "f" || stateOf(back[0]) != "open at 2" {
			t.Errorf("%s: got %+v, and then %+v", name, moved, back)
		}
	}
}

func TestOnlyWhatTheCodeHasIsBorrowed(t *testing.T) {
	const words = "a own b here c"
	own, twin := findingAt("1", "f", words, "own"), findingAt("1", "f", words, "own")
	twin.ID = "2"
	c := changeWith(look{f: words, finished: true})
	c.commits = changeOf(modified("f", "", "a beneath b"))
	var ids []string
	for _, f := range recall(c, []sessions.Finding{own}, []sessions.Finding{
		twin, findingAt("3", "f", words, "here"), findingAt("4", "f", "x gone y", "gone"), findingAt("5", "f", "a beneath b", "beneath"),
	}) {
		ids = append(ids, f.ID)
	}
	equal(t, ids, []string{"1", "3", "5"})
}

func TestAnOldFixIsNotListed(t *testing.T) {
	f := findingAt("1", "f", "a bug b", "bug")
	f.Status = sessions.Fixed
	for days, want := range map[int]string{6: "fixed at 2, stale", 8: "fixed at 2, stale, aside"} {
		f.Fixes = []sessions.Fix{{At: time.Now().AddDate(0, 0, -days)}}
		old := recall(changeWith(look{f: "a fix b"}), []sessions.Finding{f}, nil)
		equal(t, stateOf(old[0]), want)
		equal(t, stateOf(recall(changeWith(look{f: "a bug b"}), old, nil)[0]), "open at 2")
	}
}
