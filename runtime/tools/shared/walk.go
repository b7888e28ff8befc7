package shared

import (
	"context"
	"errors"
	"io/fs"
	"math"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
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
	// visited is whether a walk has met any file that fits the glob.
	visited bool
}

// scope starts from path, or from every share that is there.
func (l *library) scope(call *tool.Call, toolName, path, pattern string) (*scope, error) {
	g, err := parseGlob(pattern)
	if err != nil {
		return nil, err
	}
	s := &scope{call: call, tool: toolName, glob: g}
	if !meansAllShares(path) {
		root, err := s.admit(l.target(call, path))
		if err != nil {
			return nil, notFound(err)
		}
		s.roots = append(s.roots, root)
		return s, nil
	}
	for _, f := range l.folders {
		switch root, err := s.admit(f.top()); {
		case err == nil:
			s.roots = append(s.roots, root)
		case isFault(err):
			return nil, err
		}
	}
	return s, nil
}

// admit closes what was found, and applies the owner's rules to it.
func (s *scope) admit(f *found, err error) (*entry, error) {
	if err != nil {
		return nil, err
	}
	f.file.Close()
	if s.restricts(f.path) {
		return nil, errRestricted
	}
	return &f.entry, nil
}

func (s *scope) restricts(path authority.Path) bool {
	return s.call.Restricted(readName, path) || s.call.Restricted(s.tool, path)
}

// nothing words an empty result.
func (s *scope) nothing(usual string) tool.Result {
	if s.glob.readings != nil && !s.visited {
		usual = noFileFits
	}
	return new(page).resultWith(usual)
}

// walk visits in path order each file that may be shown and fits the glob,
// and each directory that it does not enter: one that is levels down, or a
// symlink. A visitor that opens an entry later must retain it.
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
	switch {
	case e.kind == fs.ModeSymlink:
		target, err := w.admit(e.folder.follow(e.path))
		if err != nil {
			return onlyFault(err)
		}
		// What a linked directory holds is walked under its real name.
		return w.walk(ctx, target, 0)
	case e.kind.IsDir() && levels > 0:
		return w.enter(ctx, e, levels)
	case w.glob.picks(w.root.shown, e.shown):
		w.visited = true
		return w.visit(e)
	}
	return nil
}

func (w *walker) enter(ctx context.Context, e *entry, levels int) error {
	dir, err := e.openDir()
	if err != nil {
		return onlyFault(err)
	}
	defer dir.Release()
	children, err := e.children(ctx, dir)
	if err != nil {
		return onlyFault(err)
	}
	for _, child := range children {
		err := ctx.Err()
		if err == nil && !w.restricts(child.path) {
			err = w.walk(ctx, child, levels-1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
