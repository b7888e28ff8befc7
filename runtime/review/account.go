package review

import (
	"cmp"
	"maps"
	"slices"

	"openprogram.internal/sessions"
)

const inDoubt = "a reviewer may have found a defect that it did not record; see its summary, and review again"

// account says what has become of each changed path. A file that needs a reviewer is
// unreviewed unless one of the review's agents has finished it as it is now. Nothing
// else takes it off that list, and a doubt puts it back.
// passedOver and doubted are this round's, by path.
func account(c *change, review sessions.Review, passedOver map[string]string, doubted map[string]bool) sessions.Account {
	a := sessions.Account{
		Compared: c.compared, Head: string(c.diff.Head), Uncovered: c.uncovered,
		Files: len(c.files), Skipped: c.skipped, Hidden: len(c.hidden), HiddenPaths: c.hidden,
	}
	for _, f := range c.files {
		finished := slices.ContainsFunc(review.Agents, func(id string) bool { return review.Seen[id][f.Path] == f.version })
		if f.obstacle != "" || !finished {
			a.Unreviewed = append(a.Unreviewed, sessions.Unreviewed{Path: f.Path, Why: cmp.Or(f.obstacle, passedOver[f.Path])})
		} else if doubted[f.Path] {
			a.Unreviewed = append(a.Unreviewed, sessions.Unreviewed{Path: f.Path, Why: inDoubt})
		}
		if f.NotUTF8 {
			a.NotUTF8 = append(a.NotUTF8, f.Path)
		}
	}
	return a
}

// isCovered reports whether earlier reviews have finished all that some commits change:
// together with the work on top of them, or edit by edit, committed or not.
func isCovered(commits *change, reviews []sessions.Review) bool {
	isFileCovered := func(f *file) bool {
		var edits []sessions.Version
		for _, r := range reviews {
			for seen := range maps.Values(r.Seen) {
				v, ok := seen[f.Path]
				if v.Old == f.version.Old && r.Head == string(commits.diff.To) && r.Ended && len(r.Unreviewed) == 0 {
					return true
				} else if ok {
					edits = append(edits, v)
				}
			}
		}
		return leadsTo(edits, f.version.Old, f.version.New)
	}
	return len(commits.hidden) == 0 && !slices.ContainsFunc(commits.files, func(f *file) bool { return !isFileCovered(f) })
}

// leadsTo reports whether one or more edits, each on top of the last, lead from one
// text to another.
func leadsTo(edits []sessions.Version, from, to string) bool {
	reached := []string{from}
	for i := 0; i < len(reached); i++ {
		for _, edit := range edits {
			switch {
			case edit.Old != reached[i]:
			case edit.New == to:
				return true
			case !slices.Contains(reached, edit.New):
				reached = append(reached, edit.New)
			}
		}
	}
	return false
}
