package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Commit is an entry of the log. Its text is as it was committed, and may
// be any bytes.
type Commit struct {
	ID      ID
	Date    string // the author's, in RFC 3339
	Author  string
	Message string
	// Cut marks the end of a shallow clone's history. Git cannot tell what
	// such a commit changed, and takes it to have added every file.
	Cut bool
}

// A LogQuery picks commits.
type LogQuery struct {
	Tip ID
	// Without, unless empty, leaves out that commit and its ancestors.
	Without ID
	// Path, unless empty, keeps the commits that changed something there.
	Path        string
	Skip, Limit int
}

// Log returns commits, newest first.
func (r *Repository) Log(ctx context.Context, q LogQuery) ([]Commit, error) {
	args := []string{"log", "-z", "--format=%H%x00%aI%x00%an%x00%B",
		"--skip=" + strconv.Itoa(q.Skip), "--max-count=" + strconv.Itoa(q.Limit), string(q.Tip)}
	if q.Without != "" {
		args = append(args, "^"+string(q.Without))
	}
	out, err := r.command(append(args, pathspec(q.Path)...)...).output(ctx)
	if err != nil {
		return nil, err
	}
	shallow, err := os.ReadFile(filepath.Join(r.standIn.Common, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseLog(out, strings.Fields(string(shallow)))
}

// parseLog reads four records for each commit. cut has the IDs at which a
// shallow clone's history ends.
func parseLog(out string, cut []string) (commits []Commit, _ error) {
	for fields := range slices.Chunk(records(out), 4) {
		if len(fields) < 4 || parseID(fields[0]) == "" {
			return nil, errOutput
		}
		commits = append(commits, Commit{
			ID: ID(fields[0]), Date: fields[1], Author: fields[2], Message: fields[3],
			Cut: slices.Contains(cut, fields[0]),
		})
	}
	return commits, nil
}
