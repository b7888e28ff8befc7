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

// Lookup returns what a commit has at those of the paths where it has anything.
// Without a commit it looks in the index, where a path in conflict has no mode.
func (r *Repository) Lookup(ctx context.Context, commit ID, paths ...string) (map[string]Entry, error) {
	found, wanted := map[string]Entry{}, map[string]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	if wanted[""] {
		found[""] = Entry{Mode: Directory}
	}
	if len(found) == len(wanted) {
		return found, nil
	}
	const maxArguments = 100 << 10 // bytes
	if wanted[""] || len(strings.Join(paths, " ")) > maxArguments {
		paths = []string{CommonPath(paths)}
	}
	return found, r.EachEntry(ctx, commit, paths, func(e Entry) {
		for ; e.Path != ""; e = (Entry{Path: Dir(e.Path), Mode: Directory}) {
			if wanted[e.Path] {
				found[e.Path] = e
			}
		}
	})
}

// Dir returns the folder that holds a path. The top is "".
func Dir(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// CommonPath returns the longest path that all the others are at or below.
func CommonPath(paths []string) string {
	common := paths[0]
	for _, path := range paths {
		for !Within(common, path) {
			common = Dir(common)
		}
	}
	return common
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	return dir == "" || path == dir || strings.HasPrefix(path, dir+"/")
}

// Submodules returns those that the index has at or below path.
func (r *Repository) Submodules(ctx context.Context, path string) (found []Entry, _ error) {
	err := r.EachEntry(ctx, "", []string{path}, func(e Entry) {
		if e.Mode == Submodule {
			found = append(found, e)
		}
	})
	return found, err
}

// EachEntry visits the files at or below some paths, in a commit or else in the index. It
// keeps no list, since there may be millions. The top must be the only path, if it is one.
func (r *Repository) EachEntry(ctx context.Context, commit ID, paths []string, visit func(Entry)) error {
	list := r.listFiles(paths[0], "--stage")
	if commit != "" {
		list = r.command(append([]string{"ls-tree", "-z", "-r", string(commit)}, pathspec(paths[0])...)...)
	} else if err := r.copyIndex(); err != nil {
		return err
	}
	list.argv = append(list.argv, paths[1:]...)
	return list.stream(ctx, func(stdout *bufio.Reader) error {
		for {
			record, err := stdout.ReadString(0)
			if err != nil {
				return unlessEOF(err)
			}
			visit(parseEntry(strings.TrimSuffix(record, "\x00")))
		}
	})
}

// parseEntry reads a tree's "MODE TYPE ID" or the index's "MODE ID STAGE", a tab, and the path.
func parseEntry(record string) Entry {
	facts, path, _ := strings.Cut(record, "\t")
	switch fields := strings.Fields(facts); {
	case len(fields) != 3:
	case fields[2] == "0":
		return Entry{Path: path, Mode: Mode(fields[0]), ID: parseID(fields[1])}
	case len(fields[2]) > 1:
		return Entry{Path: path, Mode: Mode(fields[0]), ID: parseID(fields[2])}
	}
	return Entry{Path: path}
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
func (r *Repository) Blobs(ctx context.Context, ids []ID, most int64) (map[ID]string, error) {
	blobs := map[ID]string{}
	return blobs, r.EachBlob(ctx, ids, most, func(id ID, content []byte) error {
		blobs[id] = string(content)
		return nil
	})
}

// EachBlob is [Repository.Blobs] for more than could be held at once. It visits them in
// order, and the content is valid only during the visit.
func (r *Repository) EachBlob(ctx context.Context, ids []ID, most int64, visit func(id ID, content []byte) error) error {
	if len(ids) == 0 {
		return nil
	}
	return catFile(r, "--batch", ids).stream(ctx, func(stdout *bufio.Reader) error { return parseBlobs(stdout, most, visit) })
}

// parseBlobs reads a header, the content and a newline for each blob.
func parseBlobs(out *bufio.Reader, most int64, visit func(ID, []byte) error) error {
	var kept []byte
	for {
		header, err := out.ReadString('\n')
		if err != nil {
			return unlessEOF(err)
		}
		id, size, ok := parseBlobHeader(header)
		if !ok {
			return errOutput
		}
		kept = append(kept[:0], make([]byte, min(size, most))...)
		_, readErr := io.ReadFull(out, kept)
		_, skipErr := io.CopyN(io.Discard, out, size-int64(len(kept))+1)
		if readErr != nil || skipErr != nil {
			return errOutput
		}
		if err := visit(id, kept); err != nil {
			return err
		}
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
