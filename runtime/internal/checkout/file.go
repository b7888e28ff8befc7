package checkout

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
)

// A File is one changed file.
type File struct {
	Status Status
	// Path is relative to the top of the repository, and is not masked. OldPath
	// differs from it only after a rename.
	Path, OldPath string
	// Shown and OldShown are the same paths as a caller is given them.
	Shown, OldShown string
	// Notes say what the hunks cannot, such as that the file became executable.
	Notes []string
	// Omission, unless empty, is why the content was not compared.
	Omission Omission
	// Texts are the whole of both versions, decoded and masked, with LF line
	// endings. Their lines have the numbers that shared_read gives them.
	Texts git.Texts
	Hunks []git.Hunk
}

// A Status is what became of a file.
type Status string

// A file that was renamed and edited is Renamed.
const (
	Added      Status = "added"
	Untracked  Status = "untracked"
	Modified   Status = "modified"
	Renamed    Status = "renamed"
	Deleted    Status = "deleted"
	Conflicted Status = "conflicted"
)

// An Omission is a reason not to compare a file, in words for the caller.
type Omission string

// The reasons.
const (
	Binary     Omission = "binary"
	TooLarge   Omission = "not compared: over 4 MiB or a million lines"
	NoRoom     Omission = "not compared: the change is too large; give this file as path"
	NotFetched Omission = "not compared: this clone lacks a version of it"
	Unreadable Omission = "not compared: it cannot be read"
)

// maxDiffLines bounds the memory that hunks take.
const maxDiffLines = 1_000_000

// Count returns the number of lines of a kind in the file's hunks.
func (f File) Count(kind git.LineKind) (n int) {
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if line.Kind == kind {
				n++
			}
		}
	}
	return n
}

// describe returns all of a file but its hunks.
func (v *view) describe(p *pair) File {
	f := File{Status: status(p.Change), Path: p.Path(), OldPath: cmp.Or(p.Old.Path, p.Path()), Notes: notes(p.Change), Omission: p.omission}
	f.Shown, f.OldShown = v.show(f.Path), v.show(f.OldPath)
	if f.Omission != "" {
		return f
	}
	oldText, oldErr := v.text(p.old)
	newText, newErr := v.text(p.new)
	if oldErr != nil || newErr != nil {
		f.Omission = Binary
		return f
	}
	f.Texts = git.Texts{Old: oldText, New: newText}
	if oldText == newText && p.old.content != p.new.content {
		f.Notes = append(f.Notes, "only line endings, encoding or masked credentials differ")
	}
	return f
}

func (v *view) text(side version) (string, error) {
	if side.Mode == git.Symlink {
		return v.clean(side.content) + "\n", nil
	}
	text, err := v.Masks.Decode([]byte(side.content))
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

func status(c git.Change) Status {
	switch {
	case c.Conflicted:
		return Conflicted
	case c.New.Path == "":
		return Deleted
	case c.Old.Path == "" && c.Untracked:
		return Untracked
	case c.Old.Path == "":
		return Added
	case c.Old.Path != c.New.Path:
		return Renamed
	}
	return Modified
}

func notes(c git.Change) (notes []string) {
	switch from, to := c.Old.Mode, c.New.Mode; {
	case from == git.Submodule && to == git.Submodule && c.New.ID != "":
		notes = append(notes, "submodule, from "+c.Old.ID.Short()+" to "+c.New.ID.Short())
	case from == git.Submodule && to == git.Submodule:
		notes = append(notes, "submodule, no longer at "+c.Old.ID.Short()+"; give it as path, with that as base")
	case from != "" && to != "" && from != to:
		notes = append(notes, "was "+kindOf(from)+", is "+kindOf(to))
	case cmp.Or(to, from) == git.Submodule, cmp.Or(to, from) == git.Symlink, from == "" && to == git.Executable:
		notes = append(notes, kindOf(cmp.Or(to, from)))
	}
	if c.Filtered {
		notes = append(notes, "its git filter is not run, so it may differ only by that")
	}
	return notes
}

func kindOf(mode git.Mode) string {
	switch mode {
	case git.Executable:
		return "an executable"
	case git.Symlink:
		return "a symlink"
	case git.Submodule:
		return "a repository of its own"
	}
	return "a plain file"
}

// compare fills in the hunks, as far as the limit on lines allows.
func (v *view) compare(ctx context.Context, files []File, context int) error {
	lines, order := make([]int, len(files)), make([]int, len(files))
	for i, f := range files {
		lines[i], order[i] = strings.Count(f.Texts.Old, "\n")+strings.Count(f.Texts.New, "\n"), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lines[a], lines[b]) })
	texts, room := make([]git.Texts, len(files)), maxDiffLines
	for _, i := range order {
		switch room -= lines[i]; {
		case lines[i] > maxDiffLines:
			files[i].Omission = TooLarge
		case room < 0:
			files[i].Omission = NoRoom
		default:
			texts[i] = files[i].Texts
		}
	}
	hunks, err := v.repo.Hunks(ctx, texts, context)
	for i := range hunks {
		files[i].Hunks = hunks[i]
	}
	return err
}

// Texts returns files of the source's repository as [File.Texts] would hold
// them, from a commit or else from the work tree. A file that is not there is
// empty. One that is hidden, binary, unreadable or over the limits of a diff is
// left out.
func (s Source) Texts(ctx context.Context, commit git.ID, paths []string) (map[string]string, error) {
	return look(ctx, s, func(ctx context.Context, v *view) (map[string]string, error) {
		var (
			changes []git.Change
			texts   = map[string]string{}
		)
		for _, path := range paths {
			entry, err := v.find(ctx, commit, path)
			switch {
			case err != nil:
				return nil, err
			case entry.Mode == git.Regular || entry.Mode == git.Executable:
				changes = append(changes, git.Change{New: entry})
			case entry.Path != "" && entry.Mode == "":
				texts[path] = ""
			}
		}
		pairs, err := v.load(ctx, changes, commit == "")
		for _, p := range pairs {
			if f := v.describe(p); f.Omission == "" {
				texts[f.Path] = f.Texts.New
			}
		}
		return texts, err
	})
}

// find returns an entry without a path for what may not be seen, and one
// without a mode for what is not there.
func (v *view) find(ctx context.Context, commit git.ID, path string) (git.Entry, error) {
	entry := git.Entry{Path: path}
	if err := v.check(entry); err != nil {
		return git.Entry{}, share.OnlyFault(err)
	}
	if commit == "" {
		if _, err := os.Lstat(filepath.Join(v.repo.Top, path)); !errors.Is(err, fs.ErrNotExist) {
			entry.Mode = git.Regular // Whatever else it is will fail to be read.
		}
		return entry, nil
	}
	found, err := v.repo.Lookup(ctx, commit, path)
	if err != nil || found.Path == "" {
		return entry, err
	}
	if err := v.followRenames(ctx, commit, found); err != nil || v.formerNames[path] {
		return git.Entry{}, err
	}
	return found, nil
}

// Compare returns the hunks between each pair of texts.
func (s Source) Compare(ctx context.Context, pairs []git.Texts, contextLines int) ([][]git.Hunk, error) {
	return look(ctx, s, func(ctx context.Context, v *view) ([][]git.Hunk, error) {
		return v.repo.Hunks(ctx, pairs, contextLines)
	})
}
