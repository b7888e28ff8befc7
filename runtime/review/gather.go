package review

import (
	"slices"
	"strings"

	"openprogram.internal/sessions"
)

// gather returns the files that an agent has yet to finish, as whole patches. Each
// lists the texts that the agent, under that name, could be sent the difference from.
// If the change starts at the commit beneath, those include what it saw on top of that.
func gather(c *change, agentID, name, beneath string) (patches []patch) {
	for _, f := range c.files {
		if slices.Contains(f.wanted, agentID) && f.Omission == "" {
			p := patch{file: f, hunks: f.Hunks, isWhole: c.diff.Whole}
			if !c.coverage.isFresh && f.Texts.New != "" {
				p.starts = c.coverage.reached(name, f, f.version.Old)
				if string(c.diff.From) == beneath {
					p.starts = append(p.starts, c.coverage.reached(name, f, f.whole.Old)...)
				}
			}
			patches = append(patches, p)
		}
	}
	return patches
}

// nearest returns the copy that a file differs least from, the first among equals. It
// passes over one that the file has little or nothing of, as after a stash.
func nearest(f *file, copies []sessions.Copy) (best sessions.Copy, found bool) {
	const slack = 10 // So many more lines are worth sending, to show what was taken back.
	old := f.old()
	whole := distance(old, f.Texts.New)
	least := whole + slack
	for _, kept := range copies {
		if d := distance(kept.Text, f.Texts.New); d < least && d < distance(kept.Text, old)+whole {
			best, least, found = kept, d, true
		}
	}
	return best, found
}

// distance counts the lines that only one of two texts has.
func distance(a, b string) (lines int) {
	surplus := map[string]int{}
	for line := range strings.Lines(a) {
		surplus[line]++
	}
	for line := range strings.Lines(b) {
		surplus[line]--
	}
	for _, n := range surplus {
		lines += max(n, -n)
	}
	return lines
}
