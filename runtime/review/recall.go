package review

import (
	"slices"

	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/sessions"
)

// recall returns a review's findings as they stand in a change, with those borrowed from
// other branches that belong here too.
func recall(c *change, own, borrowed []sessions.Finding) (findings []sessions.Finding) {
	hides := c.hides()
	for _, f := range own {
		f, _ = c.follow(f, hides)
		findings = append(findings, f)
	}
	for _, f := range borrowed {
		findings = c.takeIn(findings, f, hides)
	}
	return findings
}

// follow returns a finding as it stands in a change, and whether this version of the
// code may be one that has it.
func (c *change) follow(f sessions.Finding, hides func(path string) bool) (_ sessions.Finding, isHere bool) {
	now, file := c.locate(f)
	now.Aside = !slices.ContainsFunc(slices.Concat(pathsOf(now), f.Causes), func(path string) bool { return c.changed(path) != nil })
	if file == nil {
		now.Aside = now.Aside && !f.Hidden // Hiding a file passes nothing.
		return now, true
	}
	now.Hidden = slices.ContainsFunc(f.Mentions, hides) // Its own file has just been read.
	marks := c.marks(now, file)
	isHere = !now.Stale || overlap(marks, f.Marks)
	fix := slices.IndexFunc(f.Fixes, func(fix sessions.Fix) bool { return c.holds(fix, now, file) })

	// A version that lacks the code is no edit of it if it was finished without the
	// finding, or if the code is still there in the working tree.
	isOtherVersion := !isHere && fix < 0 && (file.isFinished() || c.isInWorkingTree(f))
	switch {
	case now.Aside && now.Stale || isOtherVersion:
		f.Aside, f.Stale, f.Hidden = true, true, now.Hidden
		return f, isHere
	case fix < 0:
		if now.Status = unfixed(f); now.Stale {
			now.Marks = distinct(now.Marks, marks)
		}
	case !now.Aside:
		now = c.withFix(now, file, fix)
		now.Aside = isOldNews(now)
	}
	return now, isHere
}

// locate moves a finding to the first of its places that the change has, or failing that
// makes it stale. The file is nil if none can be read.
func (c *change) locate(f sessions.Finding) (sessions.Finding, *file) {
	var stale struct {
		place sessions.Place
		in    *file
	}
	for _, place := range placesOf(f) {
		file := c.lookUp(place.Path)
		if file == nil {
			continue
		}
		moved, isStale := anchor.Follow(file.code(), place)
		if !isStale {
			return moveTo(f, moved, false), file
		}
		if stale.in == nil || file.isChanged() && !stale.in.isChanged() {
			stale.place, stale.in = moved, file
		}
	}
	if stale.in == nil {
		return f, nil
	}
	// The change shows no rename of a file that was never committed, or that a rebase has moved.
	for _, file := range c.files {
		if f.Status != sessions.Fixed && stale.in.Texts.New == "" && file.isEdited && isMadeIn(file, f.Place) {
			moved, _ := anchor.Follow(file.code(), f.Place)
			return moveTo(f, moved, false), file
		}
	}
	return moveTo(f, stale.place, true), stale.in
}

func (c *change) isInWorkingTree(f sessions.Finding) bool {
	return slices.ContainsFunc(placesOf(f), func(place sessions.Place) bool {
		file := c.working[place.Path]
		if file == nil {
			return false
		}
		_, isStale := anchor.Follow(file.code(), place)
		return !isStale
	})
}

// moveTo keeps a finding's former place, since another version may still have that.
func moveTo(f sessions.Finding, place sessions.Place, stale bool) sessions.Finding {
	f.Elsewhere = slices.DeleteFunc(placesOf(f), func(p sessions.Place) bool { return isSamePlace(p, place) })
	f.Place, f.Stale = place, stale
	return f
}

func isSamePlace(a, b sessions.Place) bool { return a.Path == b.Path && anchor.SameCode(a, b) }

func placesOf(f sessions.Finding) []sessions.Place {
	return append([]sessions.Place{f.Place}, f.Elsewhere...)
}

func pathsOf(f sessions.Finding) (paths []string) {
	for _, place := range placesOf(f) {
		paths = append(paths, place.Path)
	}
	return paths
}

// unfixed is the status of a finding where it is not fixed.
func unfixed(f sessions.Finding) sessions.FindingStatus {
	if f.Reason != "" {
		return sessions.Dismissed
	}
	return sessions.Open
}

// byID returns nil if no finding has that id.
func byID(findings []sessions.Finding, id string) *sessions.Finding {
	if i := slices.IndexFunc(findings, func(f sessions.Finding) bool { return f.ID == id }); i >= 0 {
		return &findings[i]
	}
	return nil
}
