package review

import (
	"cmp"

	"openprogram.internal/sessions"
)

const inDoubt = "a reviewer may have found a defect that it did not record; see its summary, and review again"

// account says what has become of each changed path. A file that needs a reviewer is
// unreviewed unless one of the round's agents has finished it as it is now. Nothing
// else takes it off that list, and a doubt puts it back.
// passedOver and doubted are this round's, by path.
func account(c *change, passedOver map[string]string, doubted map[string]bool) sessions.Account {
	a := sessions.Account{
		Compared: c.compared, Uncovered: c.uncovered,
		Files: len(c.files), Skipped: c.skipped, Hidden: len(c.hidden), HiddenPaths: c.hidden,
	}
	for _, f := range c.files {
		if f.obstacle != "" || !f.isFinished() {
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
