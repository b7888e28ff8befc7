package share

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/share/internal/confine"
	"openprogram.internal/runtime/share/internal/gitrules"
)

// An Entry is a file or directory that may be seen.
type Entry struct {
	filter  *Filter // that let it through
	path    authority.Path
	shown   string
	kind    fs.FileMode // the type bits alone
	ignores ignores     // in force inside it, if it is a directory

	// parent is the open directory in which a walk met it, or nil.
	parent *confine.Dir
}

// Path is <share>/<relative>, with a final slash for a directory. Pass it
// through [Quote] before showing it.
func (e *Entry) Path() string { return e.shown }

// IsDir reports whether the entry is a directory, or a symlink to one.
func (e *Entry) IsDir() bool { return e.kind.IsDir() }

// Open opens an entry that is a file.
func (e *Entry) Open() (*File, error) {
	content, info, err := e.openContent()
	if err != nil {
		return nil, err
	}
	if info.IsDir { // It has been replaced since it was judged.
		return nil, errors.Join(fs.ErrNotExist, content.Close())
	}
	return &File{Entry: e, Size: info.Size, content: content}, nil
}

func (e *Entry) openContent() (confine.File, confine.Info, error) {
	if e.parent != nil {
		return e.parent.File(filepath.Base(e.path.Real))
	}
	return confine.Open(e.filter.folder.dir, e.filter.folder.rel(e.path.Real))
}

// Retain lets the entry be opened after a walk has moved on, until
// [Entry.Release].
func (e *Entry) Retain() {
	if e.parent != nil {
		e.parent.Retain()
	}
}

// Release undoes [Entry.Retain].
func (e *Entry) Release() {
	if e.parent != nil {
		e.parent.Release()
	}
}

// A File is an open entry. It must be closed exactly once.
type File struct {
	Entry *Entry
	Size  int64

	content confine.File
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.content.ReadAt(p, offset) }

func (f *File) Close() error { return f.content.Close() }

// Walk visits, in path order, each file at or below e that may be seen, and
// each directory that it does not enter: one that is levels down, or behind a
// symlink. It stops at a fault or at visit's first error. A visitor that opens
// an entry later must call [Entry.Retain].
func (e *Entry) Walk(ctx context.Context, levels int, visit func(*Entry) error) error {
	switch {
	case e.kind == fs.ModeSymlink:
		target, err := e.filter.follow(e.path)
		if err != nil {
			return OnlyFault(err)
		}
		// What a linked directory holds is walked under its real name.
		return visit(target)
	case !e.IsDir() || levels == 0:
		return visit(e)
	}
	dir, err := e.openDir()
	if err != nil {
		return OnlyFault(err)
	}
	defer dir.Release()
	children, err := e.children(ctx, dir)
	if err != nil {
		return OnlyFault(err)
	}
	for _, child := range children {
		err := ctx.Err()
		if err == nil && !e.filter.restricted.covers(child.path) {
			err = child.Walk(ctx, levels-1, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Entry) openDir() (*confine.Dir, error) {
	if e.parent != nil {
		return e.parent.Dir(filepath.Base(e.path.Real))
	}
	return confine.OpenDir(e.filter.folder.dir, e.filter.folder.rel(e.path.Real))
}

// children returns, in path order, what is not protected, ignored or encrypted
// in e, which is open as dir. Symlinks are judged by their own names only.
func (e *Entry) children(ctx context.Context, dir *confine.Dir) ([]*Entry, error) {
	dirents, err := readAll(ctx, dir)
	if err != nil {
		return nil, err
	}
	addsRules := func(d fs.DirEntry) bool { return gitrules.AddsRules(d.Name()) }
	switch {
	case e.parent == nil: // Its rules were read when it was opened.
	case slices.ContainsFunc(dirents, addsRules):
		e.ignores, err = byEachName(e.path, e.ignores, e.filter.folder.set.global.Enter)
		if err := cmp.Or(err, e.filter.encryption.check(e.path, true)); err != nil {
			return nil, err
		}
	default:
		e.filter.encryption.attributes.Inherit(e.path.Real)
	}
	children := make([]*Entry, 0, len(dirents))
	for _, dirent := range dirents {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch child, err := e.child(dir, dirent.Name(), dirent.Type()); {
		case child != nil:
			children = append(children, child)
		case IsFault(err):
			return nil, err
		}
	}
	slices.SortFunc(children, func(a, b *Entry) int { return strings.Compare(a.shown, b.shown) })
	return children, nil
}

func readAll(ctx context.Context, dir *confine.Dir) (all []fs.DirEntry, err error) {
	for ctx.Err() == nil {
		some, err := dir.ReadDir(1024)
		all = append(all, some...)
		switch {
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// child returns nil for what is hidden.
func (e *Entry) child(dir *confine.Dir, name string, kind fs.FileMode) (*Entry, error) {
	abs := strings.TrimSuffix(e.path.Real, "/") + "/" + name
	path := authority.Path{Named: abs, Real: abs}
	if e.path.Named != e.path.Real {
		path.Named = filepath.Join(e.path.Named, name)
	}
	if kind&^(fs.ModeDir|fs.ModeSymlink) != 0 || e.filter.protects(path) || e.ignores.exclude(path, kind.IsDir()) {
		return nil, nil
	}
	if kind.IsRegular() { // A directory or a symlink is judged when it is entered.
		if err := e.filter.encryption.check(path, false); err != nil {
			return nil, err
		}
	}
	return &Entry{filter: e.filter, path: path, shown: e.shown + name + suffix(kind), kind: kind, ignores: e.ignores, parent: dir}, nil
}

func suffix(kind fs.FileMode) string {
	if kind.IsDir() {
		return "/"
	}
	return ""
}
