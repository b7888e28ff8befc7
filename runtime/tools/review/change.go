package review

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const (
	// contextLines is more than a diff's usual three, which saves reviewers a step.
	contextLines = 5
	// maxConventions bounds how much of an instruction file is read.
	maxConventions = 1 << 20
)

// A change is what one round read. It stays the same while reviewers work,
// whatever happens to the work tree.
type change struct {
	source checkout.Source
	diff   checkout.Diff
	// files are the changed ones, in order.
	files []*file
	// others are files that earlier rounds knew and that are no part of the change.
	others map[string]*file
	digest string
}

// A file has its paths masked, since they are stored and shown.
type file struct {
	checkout.File
	version sessions.Version
}

func newChange(source checkout.Source, diff checkout.Diff) *change {
	c := &change{source: source, diff: diff, others: map[string]*file{}}
	var all strings.Builder
	for _, f := range diff.Files {
		f.Path, f.OldPath = clean(source, f.Path), clean(source, f.OldPath)
		v := sessions.Version{Old: digest(f.Texts.Old), New: digest(f.Texts.New), Notes: strings.Join(f.Notes, "; ")}
		c.files = append(c.files, &file{f, v})
		fmt.Fprintln(&all, f.Path, v)
	}
	c.digest = digest(all.String())
	return c
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func clean(source checkout.Source, text string) string {
	return string(source.Masks.Clean([]byte(text)))
}

// changed finds a changed file by its path, or else by the one that it had.
func (c *change) changed(path string) *file {
	i := slices.IndexFunc(c.files, func(f *file) bool { return f.Path == path })
	if i < 0 {
		i = slices.IndexFunc(c.files, func(f *file) bool { return f.OldPath == path })
	}
	if i < 0 {
		return nil
	}
	return c.files[i]
}

// lookUp returns nil unless the file's text is known.
func (c *change) lookUp(path string) *file {
	f := c.changed(path)
	switch {
	case f == nil:
		return c.others[path]
	case f.Omission != "":
		return nil
	}
	return f
}

// include reads those of the paths that the change does not have.
func (c *change) include(ctx context.Context, paths []string) (err error) {
	slices.Sort(paths)
	paths = slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return c.changed(path) != nil })
	if len(paths) > 0 {
		c.others, err = c.readUnchanged(ctx, c.source, paths...)
	}
	return err
}

// readUnchanged reads files as they are at the end of the change. It leaves out
// those that the source hides.
func (c *change) readUnchanged(ctx context.Context, source checkout.Source, paths ...string) (map[string]*file, error) {
	commit := c.diff.To
	if c.diff.Staged {
		commit = c.diff.From
	}
	texts, err := source.Texts(ctx, commit, paths)
	files := map[string]*file{}
	for path, text := range texts {
		files[path] = &file{
			checkout.File{Path: clean(source, path), OldPath: path, Shown: c.show(path), Texts: git.Texts{Old: text, New: text}},
			sessions.Version{New: digest(text)},
		}
	}
	return files, err
}

// inShare returns a path of the repository relative to the share.
func (c *change) inShare(path string) string {
	rel, _ := filepath.Rel(c.diff.Folder.Dir(), filepath.Join(c.diff.Top, path)) // Both are absolute.
	return rel
}

// show returns a path of the repository as the reading tools take it.
func (c *change) show(path string) string {
	return clean(c.source, share.Quote(filepath.Join(c.diff.Folder.Name(), c.inShare(path))))
}

// conventions returns the files in which the project instructs agents. They
// are at the top of the repository, or of the share if that is narrower.
func (c *change) conventions() (files []agent.Attachment) {
	dir := c.inShare("")
	if !filepath.IsLocal(dir) {
		dir = ""
	}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		rel := filepath.Join(dir, name)
		f, err := c.diff.Folder.Open(rel, c.source.Restricted)
		if err != nil {
			continue // It is missing or hidden, or is a link to the other.
		}
		data, readErr := io.ReadAll(io.NewSectionReader(f, 0, min(f.Size, maxConventions)))
		f.Close()
		if text, err := c.source.Masks.Decode(data); readErr == nil && err == nil && len(text) > 0 {
			title := "The project's conventions, in " + filepath.Join(c.diff.Folder.Name(), rel)
			files = append(files, agent.Attachment{Title: title, Content: tool.Text(string(text))})
		}
	}
	return files
}

// unreviewed lists the files that no agent has finished as they are now.
func (c *change) unreviewed(seen map[string]map[string]sessions.Version) (list []sessions.Unreviewed) {
	byAgent := slices.Collect(maps.Values(seen))
	for _, f := range c.files {
		finished := slices.ContainsFunc(byAgent, func(versions map[string]sessions.Version) bool { return versions[f.Path] == f.version })
		if f.Omission != "" || !finished {
			list = append(list, sessions.Unreviewed{Path: f.Path, Why: string(f.Omission)})
		}
	}
	return list
}

// since returns what an agent has yet to see, given the versions that it has
// finished. A file whose old side is still the same goes as the difference from
// that version, and so does one that has left the change.
func (c *change) since(ctx context.Context, seen map[string]sessions.Version, claim *sessions.ReviewClaim) (patches []patch, _ error) {
	var digests []string
	for _, f := range c.files {
		last, known := seen[f.Path]
		if f.Omission != "" || last == f.version {
			continue
		}
		patches = append(patches, patch{file: f, hunks: f.Hunks, isUpdate: known && last.Old == f.version.Old})
	}
	for _, path := range slices.Sorted(maps.Keys(seen)) {
		if f := c.others[path]; f != nil && seen[path].New != f.version.New {
			patches = append(patches, patch{file: f, isUpdate: true})
		}
	}
	var updates []*patch
	for i := range patches {
		if p := &patches[i]; p.isUpdate {
			updates, digests = append(updates, p), append(digests, seen[p.file.Path].New)
		}
	}
	if updates == nil {
		return patches, nil
	}
	before, err := claim.Texts(ctx, digests)
	if err != nil {
		return nil, err
	}
	pairs := make([]git.Texts, len(updates))
	for i, p := range updates {
		pairs[i] = git.Texts{Old: before[digests[i]], New: p.file.Texts.New}
	}
	hunks, err := c.source.Compare(ctx, pairs, contextLines)
	for i := range hunks {
		updates[i].hunks = hunks[i]
	}
	return patches, err
}
