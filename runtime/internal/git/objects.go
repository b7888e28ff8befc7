package git

import (
	"bufio"
	"context"
	"errors"
	"io"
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

// Staged is [Repository.Lookup] in the index. A path in conflict has no entry.
func (r *Repository) Staged(ctx context.Context, path string) (Entry, error) {
	var found Entry
	err := r.eachStaged(ctx, path, func(e Entry) {
		if e.Path == path {
			found = e
		} else {
			found = Entry{Path: path, Mode: Directory}
		}
	})
	return found, err
}

// Tracks reports whether the index has anything at or below path, even in conflict.
func (r *Repository) Tracks(ctx context.Context, path string) (bool, error) {
	if err := r.copyIndex(); err != nil {
		return false, err
	}
	out, err := r.listFiles(path).output(ctx)
	return out != "", err
}

// Submodules returns those that the index has at or below path.
func (r *Repository) Submodules(ctx context.Context, path string) (found []Entry, _ error) {
	err := r.eachStaged(ctx, path, func(e Entry) {
		if e.Mode == Submodule {
			found = append(found, e)
		}
	})
	return found, err
}

// eachStaged keeps no list, since an index may have millions of entries.
func (r *Repository) eachStaged(ctx context.Context, path string, visit func(Entry)) error {
	if err := r.copyIndex(); err != nil {
		return err
	}
	return r.listFiles(path, "--stage").stream(ctx, func(stdout *bufio.Reader) error {
		for {
			record, err := stdout.ReadString(0) // "MODE ID STAGE", a tab, and the path
			if err != nil {
				return unlessEOF(err)
			}
			facts, name, _ := strings.Cut(strings.TrimSuffix(record, "\x00"), "\t")
			if fields := strings.Fields(facts); len(fields) == 3 && fields[2] == "0" {
				visit(Entry{Path: name, Mode: Mode(fields[0]), ID: parseID(fields[1])})
			}
		}
	})
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Sizes returns the size of each blob that the repository has. A partial clone
// may lack some.
func (r *Repository) Sizes(ctx context.Context, ids []ID) (map[ID]int64, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := catFile(r, "--batch-check", ids).output(ctx)
	sizes := map[ID]int64{}
	for header := range strings.Lines(out) {
		if id, size, ok := parseBlobHeader(header); ok {
			sizes[id] = size
		}
	}
	return sizes, err
}

// Blobs returns at most the first so many bytes of blobs that [Repository.Sizes]
// has found.
func (r *Repository) Blobs(ctx context.Context, ids []ID, most int64) (blobs map[ID]string, _ error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err := catFile(r, "--batch", ids).stream(ctx, func(stdout *bufio.Reader) (err error) {
		blobs, err = parseBlobs(stdout, most)
		return err
	})
	return blobs, err
}

// parseBlobs reads a header, the content and a newline for each blob.
func parseBlobs(out *bufio.Reader, most int64) (map[ID]string, error) {
	blobs := map[ID]string{}
	for {
		header, err := out.ReadString('\n')
		if err != nil {
			return blobs, unlessEOF(err)
		}
		id, size, ok := parseBlobHeader(header)
		if !ok {
			return nil, errOutput
		}
		kept := make([]byte, min(size, most))
		_, readErr := io.ReadFull(out, kept)
		_, skipErr := io.CopyN(io.Discard, out, size-int64(len(kept))+1)
		if readErr != nil || skipErr != nil {
			return nil, errOutput
		}
		blobs[id] = string(kept)
	}
}

func catFile[Name ~string](r *Repository, option string, objects []Name) command {
	var input strings.Builder
	for _, name := range objects {
		input.WriteString(string(name) + "\n")
	}
	c := r.command("cat-file", "--buffer", option)
	c.input = input.String()
	return c
}

// parseBlobHeader refuses other objects: a tree would list hidden names.
func parseBlobHeader(header string) (id ID, size int64, ok bool) {
	hash, digits, isBlob := strings.Cut(strings.TrimSuffix(header, "\n"), " blob ")
	size, err := strconv.ParseInt(digits, 10, 64)
	return ID(hash), size, isBlob && err == nil && size >= 0
}
