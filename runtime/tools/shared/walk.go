package shared

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/shared/internal/gitignore"
)

// errEnough ends a walk early, because the output is full.
var errEnough = errors.New("the output is full")

const everyLevel = math.MaxInt

// A scope is the part of the shares that one listing or search covers.
type scope struct {
	call  *tool.Call
	tool  string
	glob  glob
	roots []*entry
}

// scope starts from path, or from every share that is there. The caller must
// release it.
func (l *library) scope(call *tool.Call, toolName, path, pattern string) (*scope, error) {
	g, err := parseGlob(pattern)
	if err != nil {
		return nil, err
	}
	s := &scope{call: call, tool: toolName, glob: g}
	if !meansAllShares(path) {
		if err := s.add(l.target(call, path)); err != nil {
			return nil, notFound(err)
		}
		return s, nil
	}
	for _, share := range l.shares {
		f, err := l.folder(share)
		if err == nil {
			err = s.add(f.find(authority.Path{Named: f.dir, Real: f.dir}))
		}
		if isFault(err) {
			s.release()
			return nil, err
		}
	}
	return s, nil
}

func (s *scope) add(root *entry, err error) error {
	if err != nil {
		return err
	}
	if s.restricts(root.path) {
		root.release()
		return errRestricted
	}
	s.roots = append(s.roots, root)
	return nil
}

func (s *scope) release() {
	for _, root := range s.roots {
		root.release()
	}
}

func (s *scope) restricts(path authority.Path) bool {
	return s.call.Restricted(readName, path) || s.call.Restricted(s.tool, path)
}

// walk visits in path order each file that may be shown and fits the glob,
// and each directory that it does not enter: one that is more than levels
// down, or a symlink. A visitor that keeps an entry must retain its parent.
func (s *scope) walk(ctx context.Context, levels int, visit func(*entry) error) error {
	for _, root := range s.roots {
		w := walker{scope: s, root: root, visit: visit}
		if err := w.walk(ctx, root, levels); err != nil {
			return err
		}
	}
	return nil
}

type walker struct {
	*scope
	root  *entry
	visit func(*entry) error
}

func (w *walker) walk(ctx context.Context, e *entry, levels int) error {
	if !e.info.IsDir() || levels == 0 {
		if !w.glob.matches(w.root.shown, e.shown) {
			return nil
		}
		return w.visit(e)
	}
	dir, err := e.openDir()
	if err != nil {
		return onlyFault(err)
	}
	defer dir.release()
	children, err := w.children(ctx, e, dir)
	if err != nil {
		return onlyFault(err)
	}
	for _, child := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.step(ctx, e, child, levels-1); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) step(ctx context.Context, parent, e *entry, levels int) (err error) {
	switch {
	case e.isLink():
		target, err := w.follow(e)
		if err != nil {
			return onlyFault(err)
		}
		defer target.release()
		// What a linked directory holds is walked under its real name.
		return w.walk(ctx, target, 0)
	case e.info.IsDir():
		if e.ignores, err = byEachName(e.path, parent.ignores, (*gitignore.Rules).Enter); err != nil {
			return onlyFault(err)
		}
	}
	return w.walk(ctx, e, levels)
}

func (w *walker) follow(link *entry) (*entry, error) {
	resolved, err := filepath.EvalSymlinks(link.path.Real)
	if err != nil {
		return nil, err
	}
	path := authority.Path{Named: link.path.Named, Real: resolved}
	if w.restricts(path) {
		return nil, errRestricted
	}
	return link.folder.find(path)
}

// children returns what e holds that is not hidden, in path order. Symlinks
// are judged by their own names only.
func (w *walker) children(ctx context.Context, e *entry, dir *handle) ([]*entry, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var children []*entry
	for ctx.Err() == nil {
		batch, err := file.ReadDir(1024)
		for _, dirent := range batch {
			if child := e.child(dir, dirent); child != nil && !w.restricts(child.path) {
				children = append(children, child)
			}
		}
		if errors.Is(err, io.EOF) {
			slices.SortFunc(children, func(a, b *entry) int { return strings.Compare(a.sortKey(), b.sortKey()) })
			return children, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// child returns nil for what is hidden.
func (e *entry) child(dir *handle, dirent fs.DirEntry) *entry {
	info, err := dirent.Info()
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return nil
	}
	name := dirent.Name()
	path := authority.Path{Real: strings.TrimSuffix(e.path.Real, "/") + "/" + name}
	if path.Named = path.Real; e.path.Named != e.path.Real {
		path.Named = filepath.Join(e.path.Named, name)
	}
	if e.folder.protects(path) || e.ignores.exclude(path, info.IsDir()) {
		return nil
	}
	return &entry{parent: dir, name: name, info: info, folder: e.folder, path: path, shown: e.shown + "/" + name}
}

func (e *entry) isLink() bool { return e.info.Mode()&fs.ModeSymlink != 0 }

// sortKey puts "a.go" before "a/b", as sorting whole paths would.
func (e *entry) sortKey() string {
	if e.info.IsDir() {
		return e.name + "/"
	}
	return e.name
}
