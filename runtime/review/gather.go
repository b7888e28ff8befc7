package review

import (
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

// gather returns the files that an agent has yet to finish, as whole patches. Each
// lists the texts that the agent, under that name, could be sent the difference from.
// If the change starts at the commit beneath, those include what it saw on top of that.
func gather(c *change, agentID, name, beneath string) (patches []patch) {
	for _, f := range c.files {
		if slices.Contains(f.wanted, agentID) && f.Omission == "" {
			p := newPatch(f, "", f.Hunks)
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
	whole := distance(f.Texts.Old, f.Texts.New)
	least := whole + slack
	for _, kept := range copies {
		if d := distance(kept.Text, f.Texts.New); d < least && d < distance(kept.Text, f.Texts.Old)+whole {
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

// A patch is what a reviewer is sent of one file.
type patch struct {
	file *file
	// starts are the digests of texts that the reviewer has finished. If since is one of
	// them, the hunks start from that text, and not from the base.
	starts []string
	since  string
	hunks  []git.Hunk
	// lines are the hunks as they are sent, or as many as fit in one part.
	lines []string
	// continues means that the next part has more of the lines.
	continues bool
}

// newPatch gives each line the number that shared_read gives it. So a removed
// one has none, unless the whole file is gone.
func newPatch(f *file, since string, hunks []git.Hunk) patch {
	p := patch{file: f, since: since, hunks: hunks}
	for _, hunk := range hunks {
		p.lines = append(p.lines, strings.TrimSpace("@@ "+hunk.Heading)+"\n")
		for _, line := range hunk.Lines {
			switch {
			case line.Kind != git.Removed:
				p.lines = append(p.lines, fmt.Sprintf("%4d %c %s\n", line.New, line.Kind, line.Text))
			case f.Texts.New == "":
				p.lines = append(p.lines, fmt.Sprintf("%4d - %s\n", line.Old, line.Text))
			default:
				p.lines = append(p.lines, "     - "+line.Text+"\n")
			}
		}
	}
	return p
}

// header starts with a mark that no line does, so no code can pass for it.
func (p patch) header() string {
	f := p.file
	facts := []string{string(f.Status)}
	if f.Status == checkout.Renamed {
		facts[0] += " from " + f.OldShown
	}
	if p.since != "" {
		facts = append(facts, "only what differs from the last round")
	}
	if f.NotUTF8 {
		facts = append(facts, "not UTF-8, so letters beyond ASCII may be shown wrongly")
	}
	return fmt.Sprintf("\n=== %s (%s)\n", f.Shown, strings.Join(slices.Concat(facts, f.Notes, f.Remarks), "; "))
}
