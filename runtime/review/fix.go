package review

import (
	"cmp"
	"slices"
	"time"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

// A finding is fixed only in the versions that have its fix. Versions are known by marks,
// which are digests. A finding has those of the versions in which it was left open, and a
// fix those of the versions that have had it.

// fileMarks know a file by its text, and through a rebase by its patches.
func (c *change) fileMarks(f *file) []string {
	marks := []string{f.version.New, f.version.Patch, f.whole.Patch}
	if committed := c.commits.changed(f.Path); committed != nil && !f.isChanged() {
		marks = append(marks, committed.version.Patch)
	}
	return slices.DeleteFunc(marks, func(mark string) bool { return mark == "" })
}

// nearMark knows a file by the lines near a place, whatever is edited further off.
func nearMark(place sessions.Place, f *file) string { return digest(anchor.Around(f.code(), place)) }

// marks are those of a finding's own file.
func (c *change) marks(f sessions.Finding, own *file) []string {
	return append(c.fileMarks(own), nearMark(f.Place, own))
}

// evidence returns the marks by which a fix could be known in one of its files.
func (c *change) evidence(f sessions.Finding, own *file, path string) (marks []string) {
	other := cmp.Or(c.changed(path), c.others[path])
	if slices.Contains(pathsOf(f), path) {
		return slices.DeleteFunc(c.marks(f, own), func(mark string) bool { return slices.Contains(f.Reported, mark) })
	} else if other != nil {
		for _, mark := range c.fileMarks(other) {
			marks = append(marks, digest(path+mark))
		}
	}
	return marks
}

// lacks reports whether a version has anything of the defect that a fix did away with.
func (c *change) lacks(fix sessions.Fix, f sessions.Finding, own *file) bool {
	return !f.Stale && !fix.Quoted || slices.ContainsFunc(c.marks(f, own), func(mark string) bool {
		return slices.Contains(f.Marks, mark) && !slices.Contains(fix.Marks, mark)
	})
}

// holds reports whether this version has a fix. The finding has its place in this version,
// and its status in the last. An edit of a fixed version is taken to keep the fix, since
// a reviewer is sent it, but an edit of another is for that reviewer to judge.
func (c *change) holds(fix sessions.Fix, f sessions.Finding, own *file) bool {
	wasFixed := f.Status == sessions.Fixed
	switch {
	case c.lacks(fix, f, own):
		return false
	case f.Stale:
		return wasFixed || own.isFinished() || overlap(c.marks(f, own), fix.Marks)
	case f.Aside:
		return wasFixed
	}
	// The quoted code is still there, so every file of the fix has to show it.
	return !slices.ContainsFunc(fix.Files, func(path string) bool {
		edited := c.changed(path)
		return !overlap(c.evidence(f, own, path), fix.Marks) && (!wasFixed || edited == nil || !edited.isEdited)
	})
}

// withFix returns a finding as fixed, with this version's marks added to one of its fixes.
func (c *change) withFix(f sessions.Finding, own *file, i int) sessions.Finding {
	f.Status, f.Fixes = sessions.Fixed, slices.Clone(f.Fixes)
	for _, path := range f.Fixes[i].Files {
		f.Fixes[i].Marks = distinct(f.Fixes[i].Marks, c.evidence(f, own, path))
	}
	return f
}

// confirm returns a finding that has just been reported in a file, which may be nil.
func (c *change) confirm(f sessions.Finding, own *file) sessions.Finding {
	f.Status, f.Aside, f.Change, f.Base = unfixed(f), false, c.digest, string(c.diff.From)
	if own != nil {
		f.Reported = c.marks(f, own)
		f.Marks = distinct(f.Marks, f.Reported)
		f.Fixes = slices.DeleteFunc(slices.Clone(f.Fixes), func(fix sessions.Fix) bool { return !c.lacks(fix, f, own) })
	}
	return f
}

// mayHaveFixed reports whether anything has changed that could have fixed a finding. A
// fresh round also allows for a fix that an earlier one missed, or that a rebase brought.
func (c *change) mayHaveFixed(f sessions.Finding) bool {
	if c.coverage.isFresh {
		return f.Change != c.digest || f.Base != string(c.diff.From)
	}
	return f.Change != c.digest && (!overlap(f.Reported, c.fileMarks(c.lookUp(f.Path))) || len(c.edited()) > 0)
}

func (c *change) edited() []*file {
	return slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool { return !f.isEdited })
}

// closed returns a finding that a reviewer has found fixed. Unless the quoted code or the
// lines near it have changed, the fix could be in any file that has.
func (c *change) closed(f sessions.Finding) sessions.Finding {
	const most = 32
	own := c.lookUp(f.Path)
	fix := sessions.Fix{Quoted: !f.Stale, Marks: c.marks(f, own), At: time.Now()}
	if fix.Quoted && !overlap(f.Reported, c.fileMarks(own)) {
		fix.Files = []string{f.Path}
	}
	if fix.Quoted && (fix.Files == nil || slices.Contains(f.Reported, nearMark(f.Place, own))) {
		others := c.edited()
		if len(others) == 0 {
			others = c.files
		}
		for _, other := range others[:min(len(others), most)] {
			if other != own {
				fix.Files = append(fix.Files, other.Path)
			}
		}
	}
	f.Fixes = append(slices.Clip(f.Fixes), fix)
	return c.withFix(f, own, len(f.Fixes)-1)
}

// isOldNews reports whether a finding was fixed so long ago that a result need not list
// it. On a branch that lasts, they would pile up.
func isOldNews(f sessions.Finding) bool {
	const week = 7 * 24 * time.Hour
	return !slices.ContainsFunc(f.Fixes, func(fix sessions.Fix) bool { return fix.At.IsZero() || time.Since(fix.At) < week })
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}
