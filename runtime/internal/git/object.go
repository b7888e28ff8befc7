package git

import (
	"context"
	"strconv"
	"strings"
)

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
