package review

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/checkout"
	"openprogram.internal/runtime/review/anchor"
	"openprogram.internal/runtime/share"
	"openprogram.internal/sessions"
)

// A change is all that one round read. It stays the same while reviewers work,
// whatever happens to the work tree.
type change struct {
	source checkout.Source
	diff   checkout.Diff
	// files are the changed ones, in order, and digest identifies them all.
	files  []*file
	digest string
	// others are files that earlier rounds knew and that are no part of the change.
	others map[string]*file
	// conventions are the files in which the project instructs agents.
	conventions []agent.Attachment
	// dismissals are the owner's, in this repository.
	dismissals []sessions.Dismissal
}

// A file has its paths masked, since they are stored and shown.
type file struct {
	checkout.File
	version sessions.Version
}

func (f *file) isChanged() bool { return f.Status != "" }

func (f *file) code() anchor.File {
	return anchor.File{Path: f.Path, Text: f.Texts.New, Hunks: f.Hunks}
}

func newChange(source checkout.Source, diff checkout.Diff) *change {
	c := &change{source: source, diff: diff}
	var all strings.Builder
	for _, f := range diff.Files {
		f.Path, f.OldPath = c.mask(f.Path), c.mask(f.OldPath)
		version := sessions.Version{Old: digest(f.Texts.Old), New: digest(f.Texts.New), Notes: strings.Join(f.Notes, "; ")}
		c.files = append(c.files, &file{f, version})
		fmt.Fprintln(&all, f.Path, version)
	}
	c.digest = digest(all.String())
	return c
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// mask hides the secrets and credentials in text that is to be stored or shown.
func (c *change) mask(text string) string { return string(c.source.Masks.Clean([]byte(text))) }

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

// inShare returns a path of the repository relative to the share.
func (c *change) inShare(path string) string {
	rel, _ := filepath.Rel(c.diff.Folder.Dir(), filepath.Join(c.diff.Top, path)) // Both are absolute.
	return rel
}

// show returns a path of the repository as the reading tools take it.
func (c *change) show(path string) string {
	return c.mask(share.Quote(filepath.Join(c.diff.Folder.Name(), c.inShare(path))))
}
