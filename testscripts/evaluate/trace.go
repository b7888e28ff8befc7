package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A bug is known by the commit that fixed it. Its origin is the commit that wrote most of
// the lines that the fix changed, and its lines are those, as they were in that commit.
type bug struct {
	fix, origin string
	lines       []line
}

type line struct {
	path   string
	number int
}

func (l line) String() string { return l.path + ":" + strconv.Itoa(l.number) }

// isPointedAt allows for a finding that quotes the line next to the one at fault.
func (b bug) isPointedAt(f finding) bool {
	const near = 3
	last := f.Line + strings.Count(f.Quote, "\n")
	return slices.ContainsFunc(b.lines, func(l line) bool { return l.path == f.Path && f.Line-near <= l.number && l.number <= last+near })
}

var errNoOrigin = errors.New("it changes no source that a commit with a parent wrote")

var (
	testOrDoc  = regexp.MustCompile(`(?i)(^|[/._-])(tests?|specs?|testdata|docs?)[/._-]|\.(md|rst|txt)$`)
	hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? `)
	// blamed matches git's account of one line: its commit, its number and its path there.
	blamed = regexp.MustCompile(`(?m)^([0-9a-f]{40,}) (\d+) .*\n(?:.*\n)*?(boundary\n)?(?:previous .*\n)?filename (.*)\n`)
)

func trace(repo, revision string) (b bug, err error) {
	if b.fix, err = git(repo, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}"); err != nil {
		return b, fmt.Errorf("%q names no commit in %s", revision, repo)
	}
	paths, err := git(repo, "diff-tree", "-r", "-z", "--no-commit-id", "--name-only", "--diff-filter=M", "--diff-merges=first-parent", b.fix)
	byCommit := map[string][]line{}
	for path := range strings.SplitSeq(paths, "\x00") {
		if err == nil && path != "" && !testOrDoc.MatchString(path) {
			err = blame(repo, b.fix, path, byCommit)
		}
	}
	if err != nil || len(byCommit) == 0 {
		return b, cmp.Or(err, errNoOrigin)
	}
	b.origin = slices.MaxFunc(slices.Sorted(maps.Keys(byCommit)), func(x, y string) int { return len(byCommit[x]) - len(byCommit[y]) })
	b.lines = byCommit[b.origin]
	return b, nil
}

// blame adds the lines that a fix changes in a file to those of the commits that wrote
// them. Where it only adds, the line before stands for what was missing.
func blame(repo, fix, path string, byCommit map[string][]line) error {
	patch, err := git(repo, "diff-tree", "--patch", "--unified=0", "--ignore-all-space", fix+"^", fix, "--", path)
	var ranges []string
	for _, m := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		first, _ := strconv.Atoi(m[1])
		count, _ := strconv.Atoi(m[2]) // Git leaves out a count of 1.
		if first > 0 {
			ranges = append(ranges, fmt.Sprintf("-L%d,+%d", first, max(count, 1)))
		}
	}
	if err != nil || ranges == nil {
		return err
	}
	out, err := git(repo, slices.Concat([]string{"blame", "--line-porcelain", "-w", "-M"}, ranges, []string{fix + "^", "--", path})...)
	for _, m := range blamed.FindAllStringSubmatch(out, -1) {
		if number, _ := strconv.Atoi(m[2]); m[3] == "" { // A boundary has no parent to be compared with.
			byCommit[m[1]] = append(byCommit[m[1]], line{m[4], number})
		}
	}
	return err
}
