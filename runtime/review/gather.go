package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/sessions"
)

// gather returns what an agent has yet to see, given the versions that it has
// finished. A file whose old side is still the same goes as the difference from
// that version, and so does one that has been put back as it was.
func gather(c *change, seen map[string]sessions.Version) (patches []patch) {
	for _, f := range c.files {
		switch last := seen[f.Path]; {
		case f.obstacle != "" || last == f.version:
		case last.Old == f.version.Old:
			patches = append(patches, patch{file: f, since: last.New})
		default:
			patches = append(patches, newPatch(f, "", f.Hunks))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(seen)) {
		if f := c.others[path]; f != nil && seen[path].Old == f.version.New && seen[path].New != f.version.New {
			patches = append(patches, patch{file: f, since: seen[path].New})
		}
	}
	return patches
}

// A patch is what a reviewer is sent of one file.
type patch struct {
	file *file
	// since, unless empty, is the digest of the text that the reviewer last
	// finished. The hunks then start from that text, and not from the base.
	since string
	hunks []git.Hunk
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
	switch {
	case !f.isChanged() && f.Texts.New == "":
		facts = []string{"removed since the last round"}
	case !f.isChanged():
		facts = []string{"reverted to the base; the diff is from the last round"}
	case p.since != "":
		facts = append(facts, "only what differs from the last round")
	case f.Status == checkout.Renamed:
		facts[0] += " from " + f.OldShown
	}
	if f.NotUTF8 {
		facts = append(facts, "not UTF-8, so letters beyond ASCII may be shown wrongly")
	}
	return fmt.Sprintf("\n=== %s (%s)\n", f.Shown, strings.Join(append(facts, f.Notes...), "; "))
}
