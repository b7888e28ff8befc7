package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

var (
	// ErrNoCommit means that a revision does not name a commit.
	ErrNoCommit = errors.New("not a commit")
	// ErrUnrelated means that two commits have no ancestor in common.
	ErrUnrelated = errors.New("no merge base")
)

// An ID is an object's full hash. Only IDs reach git's command line as
// revisions, and a caller's text becomes one only through [Repository.Resolve].
type ID string

// Short is long enough to be unambiguous in the largest repositories.
func (id ID) Short() string { return string(id[:min(len(id), 12)]) }

// parseID returns "" for what is no hash, and for git's hash of zeros.
func parseID(text string) ID {
	if len(text) != 40 && len(text) != 64 || strings.Trim(text, "0123456789abcdef") != "" || strings.Trim(text, "0") == "" {
		return ""
	}
	return ID(text)
}

// Resolve returns the commit that a revision names. It refuses the forms that
// name a path or search messages, which could tell of what is hidden.
func (r *Repository) Resolve(ctx context.Context, revision string) (ID, error) {
	if strings.HasPrefix(revision, "-") || strings.ContainsAny(revision, ":\x00") || strings.Contains(revision, "^{/") {
		return "", ErrNoCommit
	}
	out, err := r.command("rev-parse", "--verify", "--quiet", revision+"^{commit}").line(ctx)
	if err != nil && !errors.Is(err, ErrUnreadable) {
		return "", err
	}
	if id := parseID(out); err == nil && id != "" {
		return id, nil
	}
	return "", errors.Join(ErrNoCommit, err)
}

// Head returns the commit that is checked out, or "" if there is none yet.
func (r *Repository) Head(ctx context.Context) (ID, error) {
	id, err := r.Resolve(ctx, "HEAD")
	if !errors.Is(err, ErrNoCommit) {
		return id, err
	}
	switch _, err := r.command("rev-parse", "--verify", "--quiet", "HEAD").line(ctx); {
	case saysNo(err):
		return "", nil
	case err != nil:
		return "", err
	}
	return "", fmt.Errorf("%w: HEAD is missing or is no commit", ErrUnreadable)
}

// Branch returns the branch that is checked out, or "" if the head is detached.
func (r *Repository) Branch(ctx context.Context) (string, error) {
	ref, err := r.command("symbolic-ref", "--quiet", "HEAD").line(ctx)
	if saysNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// MergeBase returns the best common ancestor of two commits.
func (r *Repository) MergeBase(ctx context.Context, a, b ID) (ID, error) {
	out, err := r.command("merge-base", string(a), string(b)).line(ctx)
	if saysNo(err) {
		return "", ErrUnrelated
	}
	return parseID(out), err
}

// empty returns the ID of the empty tree or blob.
func (r *Repository) empty(kind string) ID {
	object := []byte(kind + " 0\x00")
	if r.settings.last("extensions.objectformat") == "sha256" {
		return ID(fmt.Sprintf("%x", sha256.Sum256(object)))
	}
	return ID(fmt.Sprintf("%x", sha1.Sum(object)))
}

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

// A Mode is the kind of an entry in a tree or in the index.
type Mode string

// The zero Mode means that there is no entry.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
	Directory  Mode = "040000"
)

// An Entry is what a commit, the index or the work tree has at a path.
type Entry struct {
	// Path comes from the repository, and may be no valid path at all.
	Path string
	Mode Mode
	// ID may be empty for a file in the work tree, or name a blob that was never
	// stored.
	ID ID
}

// Lookup returns the zero Entry if the commit has nothing at path.
func (r *Repository) Lookup(ctx context.Context, commit ID, path string) (Entry, error) {
	if path == "" {
		return Entry{Mode: Directory}, nil
	}
	out, err := r.command("ls-tree", "-z", string(commit), "--", path).output(ctx)
	for _, record := range records(out) {
		facts, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(facts); err == nil && name == path && len(fields) == 3 {
			return Entry{Path: path, Mode: Mode(fields[0]), ID: parseID(fields[2])}, nil
		}
	}
	return Entry{}, err
}

// Sizes returns the size of each blob that the repository has. A partial clone
// may lack some.
func (r *Repository) Sizes(ctx context.Context, ids []ID) (map[ID]int64, error) {
	out, err := r.catFile(ctx, "--batch-check", ids)
	sizes := map[ID]int64{}
	for header := range strings.Lines(out) {
		if id, size, ok := parseBlobHeader(header); ok {
			sizes[id] = size
		}
	}
	return sizes, err
}

// Blobs returns the content of blobs that [Repository.Sizes] has found.
func (r *Repository) Blobs(ctx context.Context, ids []ID) (map[ID]string, error) {
	out, err := r.catFile(ctx, "--batch", ids)
	if err != nil {
		return nil, err
	}
	return parseBlobs(out)
}

// parseBlobs reads a header, the content and a newline for each blob.
func parseBlobs(out string) (map[ID]string, error) {
	blobs := map[ID]string{}
	for out != "" {
		header, rest, _ := strings.Cut(out, "\n")
		id, size, ok := parseBlobHeader(header)
		if !ok || size >= int64(len(rest)) {
			return nil, errOutput
		}
		blobs[id], out = rest[:size], rest[size+1:]
	}
	return blobs, nil
}

func (r *Repository) catFile(ctx context.Context, option string, ids []ID) (string, error) {
	if len(ids) == 0 {
		return "", nil
	}
	var input strings.Builder
	for _, id := range ids {
		input.WriteString(string(id) + "\n")
	}
	c := r.command("cat-file", "--buffer", option)
	c.input = input.String()
	return c.output(ctx)
}

// parseBlobHeader refuses other objects: a tree would list hidden names.
func parseBlobHeader(header string) (id ID, size int64, ok bool) {
	hash, digits, isBlob := strings.Cut(strings.TrimSuffix(header, "\n"), " blob ")
	size, err := strconv.ParseInt(digits, 10, 64)
	return ID(hash), size, isBlob && err == nil && size >= 0
}
