package shared

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"syscall"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/shared/internal/gitignore"
)

var (
	errProtected  = errors.New("protected")
	errRestricted = errors.New("restricted by a rule")
	errIrregular  = errors.New("not a regular file or directory")
	errReplaced   = errors.New("replaced while being opened")
)

// isFault tells the machine's trouble from a path's being hidden, missing or
// unreadable. To pass over a fault would be to report that nothing is there.
func isFault(err error) bool {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOMEM || errno == syscall.EIO
	}
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// onlyFault drops an error that is just a reason to leave a path out.
func onlyFault(err error) error {
	if isFault(err) {
		return err
	}
	return nil
}

// notFound is the one answer for a path that cannot be had, whatever the cause.
func notFound(cause error) error {
	if isFault(cause) {
		return cause
	}
	return tool.Fail(tool.NotFound, "no such path in a shared folder; a path is <share>/<relative>, as shared_list shows", cause)
}

// A folder is a share as one call sees it.
type folder struct {
	name      string
	dir       string // with symlinks resolved
	protected authority.Protected
}

func (l *library) folder(share Share) (*folder, error) {
	if l.protected.Covers(filepath.Clean(share.Dir)) {
		return nil, errProtected
	}
	dir, err := filepath.EvalSymlinks(share.Dir)
	if err != nil {
		return nil, err
	}
	return &folder{name: share.Name, dir: dir, protected: l.protected}, nil
}

func (f *folder) protects(path authority.Path) bool {
	return f.protected.Covers(path.Real) || path.Named != path.Real && f.protected.Covers(path.Named)
}

// find returns the entry at path unless it is hidden. It follows no symlink,
// so one planted since path was resolved leads nowhere.
func (f *folder) find(path authority.Path) (*entry, error) {
	named, namedInside := below(f.dir, path.Named)
	rel, realInside := below(f.dir, path.Real)
	switch {
	case !namedInside || !realInside:
		return nil, errOutside
	case f.protects(path):
		return nil, errProtected
	}
	e, err := topEntry(f.dir)
	for name := range strings.FieldsFuncSeq(rel, func(r rune) bool { return r == '/' }) {
		if err == nil {
			e, err = e.descend(name)
		}
	}
	if err != nil {
		return nil, err
	}
	e.folder, e.path, e.shown = f, path, filepath.Join(f.name, named)
	if !e.info.IsDir() && !e.info.Mode().IsRegular() {
		err = errIrregular
	} else {
		e.ignores, err = f.ignoresOf(path, e.info.IsDir())
	}
	if err != nil {
		e.release()
		return nil, err
	}
	return e, nil
}

// ignores are the rules that a path is under, by each of its names.
type ignores struct{ named, real *gitignore.Rules }

// ignoresOf returns the rules inside path if it is a directory, and an error
// if path is ignored.
func (f *folder) ignoresOf(path authority.Path, isDir bool) (ignores, error) {
	top, err := gitignore.At(f.dir)
	if err != nil {
		return ignores{}, err
	}
	return byEachName(path, ignores{top, top}, func(rules *gitignore.Rules, name string) (*gitignore.Rules, error) {
		if name == f.dir {
			return rules, nil
		}
		rules, err := rules.Follow(f.dir, name, isDir)
		if err != nil || !isDir {
			return nil, err
		}
		return rules.Enter(name)
	})
}

// byEachName takes a step from both sets of rules, or once if they are one.
func byEachName(path authority.Path, from ignores, step func(*gitignore.Rules, string) (*gitignore.Rules, error)) (to ignores, err error) {
	to.real, err = step(from.real, path.Real)
	if to.named = to.real; err == nil && path.Named != path.Real {
		to.named, err = step(from.named, path.Named)
	}
	return to, err
}

func (i ignores) exclude(path authority.Path, isDir bool) bool {
	return i.real.Ignore(path.Real, isDir) || path.Named != path.Real && i.named.Ignore(path.Named, isDir)
}
