package shared

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tools/shared/internal/confine"
	"openprogram.internal/runtime/tools/shared/internal/gitignore"
)

// An entry is something in a share that is not hidden.
type entry struct {
	folder  *folder
	path    authority.Path
	shown   string      // <share>/<relative>, and a slash if it is a directory
	kind    fs.FileMode // the type bits alone
	ignores ignores     // in force inside it, if it is a directory

	// parent is the open directory that a walk met it in, if one did.
	parent *confine.Dir
}

func (e *entry) rel() string {
	rel, _ := below(e.folder.dir, e.path.Real)
	return rel
}

func (e *entry) openDir() (*confine.Dir, error) {
	if e.parent != nil {
		return e.parent.Dir(filepath.Base(e.path.Real))
	}
	return confine.OpenDir(e.folder.dir, e.rel())
}

func (e *entry) openFile() (file confine.File, size int64, err error) {
	if e.parent != nil {
		return e.parent.File(filepath.Base(e.path.Real))
	}
	opened, info, err := confine.Open(e.folder.dir, e.rel())
	if err != nil {
		return nil, 0, err
	}
	return opened, info.Size(), nil
}

// retain keeps e fit to open after the walk has moved on, until release.
func (e *entry) retain() {
	if e.parent != nil {
		e.parent.Retain()
	}
}

func (e *entry) release() {
	if e.parent != nil {
		e.parent.Release()
	}
}

// children returns, in path order, what is not hidden in e, which is open as
// dir. Symlinks are judged by their own names only.
func (e *entry) children(ctx context.Context, dir *confine.Dir) ([]*entry, error) {
	dirents, err := readAll(ctx, dir)
	if err != nil {
		return nil, err
	}
	addsRules := func(d fs.DirEntry) bool { return gitignore.AddsRules(d.Name()) }
	if e.parent != nil && slices.ContainsFunc(dirents, addsRules) {
		if e.ignores, err = byEachName(e.path, e.ignores, (*gitignore.Rules).Enter); err != nil {
			return nil, err
		}
	}
	children := make([]*entry, 0, len(dirents))
	for _, dirent := range dirents {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if child := e.child(dir, dirent.Name(), dirent.Type()); child != nil {
			children = append(children, child)
		}
	}
	slices.SortFunc(children, func(a, b *entry) int { return strings.Compare(a.shown, b.shown) })
	return children, nil
}

func readAll(ctx context.Context, dir *confine.Dir) (all []fs.DirEntry, err error) {
	for ctx.Err() == nil {
		some, err := dir.ReadDir(1024)
		if all = append(all, some...); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// child returns nil for what is hidden.
func (e *entry) child(dir *confine.Dir, name string, kind fs.FileMode) *entry {
	path := authority.Path{Real: strings.TrimSuffix(e.path.Real, "/") + "/" + name}
	if path.Named = path.Real; e.path.Named != e.path.Real {
		path.Named = filepath.Join(e.path.Named, name)
	}
	if kind&^(fs.ModeDir|fs.ModeSymlink) != 0 || e.folder.protects(path) || e.ignores.exclude(path, kind.IsDir()) {
		return nil
	}
	return &entry{folder: e.folder, path: path, shown: e.shown + name + suffix(kind), kind: kind, ignores: e.ignores, parent: dir}
}

func suffix(kind fs.FileMode) string {
	if kind.IsDir() {
		return "/"
	}
	return ""
}
