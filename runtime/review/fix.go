package review

import (
	"cmp"
	"slices"
	"time"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

// A finding is fixed only in the versions that have its fix. It collects marks of the
// versions in which it is open, and a fix has the marks of the one in which it was closed.

// holds reports whether a version with these marks has a fix. It does not if it has
// anything of the defect that was gone when the finding was closed.
func holds(fix sessions.Fix, f sessions.Finding, marks []string) bool {
	return (f.Stale || fix.Quoted) && !slices.ContainsFunc(marks, func(mark string) bool {
		return slices.Contains(f.Marks, mark) && !slices.Contains(fix.Marks, mark)
	})
}

// fileMarks know a file by its text, and through a rebase by its patch.
func fileMarks(f *file) []string {
	return distinct([]string{f.version.New, cmp.Or(f.version.Patch, f.version.New)})
}

// ownMarks also know it by the lines near a place, whatever is edited further off.
func ownMarks(place sessions.Place, f *file) []string {
	return append(fileMarks(f), digest(anchor.Around(f.code(), place)))
}

// marks are those of a finding's own file, and of any others that it was fixed in.
func (c *change) marks(f sessions.Finding, own *file) []string {
	marks := ownMarks(f.Place, own)
	for _, path := range f.FixedIn {
		if other := cmp.Or(c.changed(path), c.others[path]); other != nil {
			marks = append(marks, digest(path+other.version.New))
		}
	}
	return marks
}

// confirm returns a finding that has just been reported in a file, which may be nil.
func (c *change) confirm(f sessions.Finding, own *file) sessions.Finding {
	f.Status, f.Aside = unfixed(f), false
	if own != nil {
		f.Reported, f.Marks = fileMarks(own), distinct(f.Marks, ownMarks(f.Place, own))
		marks := c.marks(f, own)
		f.Fixes = slices.DeleteFunc(slices.Clone(f.Fixes), func(fix sessions.Fix) bool { return holds(fix, f, marks) })
	}
	return f
}

// isAsReported reports whether a finding's own file is the one that it was reported in.
func (c *change) isAsReported(f sessions.Finding) bool {
	return overlap(f.Reported, fileMarks(c.lookUp(f.Path)))
}

// mayHaveFixed reports whether anything has been edited that could have fixed a finding.
func (c *change) mayHaveFixed(f sessions.Finding) bool {
	return !c.isAsReported(f) || c.coverage.isFresh || slices.ContainsFunc(c.files, func(other *file) bool { return len(other.earlier) > 0 })
}

// closed returns a finding that a reviewer has found fixed. If its own file is as it
// was, the fix is taken to need the others that have been edited.
func (c *change) closed(f sessions.Finding) sessions.Finding {
	const most = 32
	isAsReported := c.isAsReported(f)
	for _, other := range c.files {
		if isAsReported && len(other.earlier) > 0 && len(f.FixedIn) < most {
			var marks []string
			for _, text := range other.earlier {
				marks = append(marks, digest(other.Path+text))
			}
			f.FixedIn, f.Marks = distinct(f.FixedIn, []string{other.Path}), distinct(f.Marks, marks)
		}
	}
	fix := sessions.Fix{Quoted: !f.Stale, Marks: c.marks(f, c.lookUp(f.Path)), At: time.Now()}
	f.Status, f.Fixes = sessions.Fixed, append(slices.Clip(f.Fixes), fix)
	return f
}

// isOldNews reports whether a finding was fixed so long ago that a result need not list
// it. On a branch that lasts, they would pile up.
func isOldNews(f sessions.Finding) bool {
	const week = 7 * 24 * time.Hour
	return f.Status == sessions.Fixed && !slices.ContainsFunc(f.Fixes, func(fix sessions.Fix) bool { return fix.At.IsZero() || time.Since(fix.At) < week })
}

// pool adds to a finding what another branch's review has learnt of it.
func pool(f, other sessions.Finding) sessions.Finding {
	f.Marks, f.FixedIn = distinct(f.Marks, other.Marks), distinct(f.FixedIn, other.FixedIn)
	f.Causes, f.Mentions = distinct(f.Causes, other.Causes), distinct(f.Mentions, other.Mentions)
	for _, place := range placesOf(other) {
		if !slices.ContainsFunc(placesOf(f), func(p sessions.Place) bool { return isSamePlace(p, place) }) {
			f.Elsewhere = append(f.Elsewhere, place)
		}
	}
	for _, fix := range other.Fixes {
		if !slices.ContainsFunc(f.Fixes, func(known sessions.Fix) bool { return slices.Equal(known.Marks, fix.Marks) }) {
			f.Fixes = append(f.Fixes, fix)
		}
	}
	return withReports(f, other.Reports)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}
