package git

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// A Comparison is between a commit and a later state.
type Comparison struct {
	// From is empty before the first commit.
	From ID
	// To is empty for the index, if Staged is set, or else for the work tree.
	To     ID
	Staged bool
	// Path, unless empty, is all that git looks at, even to find renames.
	Path string
}

// ToWorkTree reports whether the later state is the work tree.
func (c Comparison) ToWorkTree() bool { return c.To == "" && !c.Staged }

// A Change is one path that differs, or two for a rename.
type Change struct {
	// Old is zero for what was added, and New for what was deleted. Both have
	// only their paths if a conflict left nothing to compare.
	Old, New   Entry
	Untracked  bool
	Conflicted bool
	// Filtered marks a file in the work tree that git would pass through a
	// program, such as Git LFS, before comparing it. It may be unchanged.
	Filtered bool
}

// Path is the newest name that the file had.
func (c Change) Path() string { return cmp.Or(c.New.Path, c.Old.Path) }

// Changes lists what differs, in path order. For the work tree that includes
// the untracked files that the repository does not ignore.
func (r *Repository) Changes(ctx context.Context, c Comparison) (changes []Change, err error) {
	if c.To == "" {
		if err := r.copyIndex(); err != nil {
			return nil, err
		}
	}
	if c.ToWorkTree() {
		changes, err = r.workTreeChanges(ctx, c)
	} else {
		changes, err = r.diff(ctx, c)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path(), b.Path()) })
	return changes, err
}

func (r *Repository) diff(ctx context.Context, c Comparison) ([]Change, error) {
	// To see whether a submodule is dirty, git would run in it, with its config.
	args := []string{"diff", "--raw", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty"}
	if c.Staged {
		args = append(args, "--cached")
	}
	args = append(args, string(cmp.Or(c.From, r.empty("tree"))))
	if c.To != "" {
		args = append(args, string(c.To))
	}
	out, err := r.command(append(args, pathspec(c.Path)...)...).output(ctx)
	if err != nil {
		return nil, err
	}
	return parseRaw(records(out))
}

// parseRaw reads ":MODE MODE ID ID STATUS" and then a path, or two for a rename.
func parseRaw(records []string) (changes []Change, err error) {
	for len(records) > 0 {
		fields := strings.Fields(strings.TrimPrefix(records[0], ":"))
		if len(fields) != 5 {
			return nil, errOutput
		}
		status, paths := fields[4][0], 1
		if status == 'R' {
			paths = 2
		}
		if len(records) <= paths {
			return nil, errOutput
		}
		c := Change{
			Old: Entry{Path: records[1], Mode: Mode(fields[0]), ID: parseID(fields[2])},
			New: Entry{Path: records[paths], Mode: Mode(fields[1]), ID: parseID(fields[3])},
		}
		switch status {
		case 'A':
			c.Old = Entry{}
		case 'D':
			c.New = Entry{}
		case 'U':
			c = conflictAt(c.Path())
		}
		changes, records = append(changes, c), records[1+paths:]
	}
	return changes, nil
}

func conflictAt(path string) Change {
	return Change{Old: Entry{Path: path}, New: Entry{Path: path}, Conflicted: true}
}
