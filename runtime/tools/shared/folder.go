package shared

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/shared/internal/confine"
	"openprogram.internal/runtime/tools/shared/internal/gitignore"
)

var (
	errProtected  = errors.New("protected")
	errRestricted = errors.New("restricted by a rule")
)

// isFault tells the machine's trouble from a path's being hidden, missing or
// unreadable. To pass over a fault would be to report that nothing is there.
func isFault(err error) bool {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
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

// A folder is a share with its symlinks resolved.
type folder struct {
	name       string
	configured string
	dir        string
	protected  authority.Protected
}

func (f *folder) protects(path authority.Path) bool {
	return f.protected.Covers(path.Real) || path.Named != path.Real && f.protected.Covers(path.Named)
}

// found is an entry and its open file, which the receiver must close.
type found struct {
	entry
	file *os.File
	size int64
}

// top opens the folder itself, unless a symlink has taken its place.
func (f *folder) top() (*found, error) {
	return f.follow(authority.Path{Named: f.dir, Real: f.dir})
}

// follow is find for a path whose symlinks are not resolved yet.
func (f *folder) follow(path authority.Path) (*found, error) {
	resolved, err := filepath.EvalSymlinks(path.Real)
	if err != nil {
		return nil, err
	}
	return f.find(authority.Path{Named: path.Named, Real: resolved})
}

// find opens path unless it is hidden. It follows no symlink, so one planted
// since path was resolved leads nowhere.
func (f *folder) find(path authority.Path) (*found, error) {
	named, namedInside := below(f.dir, path.Named)
	rel, realInside := below(f.dir, path.Real)
	switch {
	case !namedInside || !realInside:
		return nil, errOutside
	case f.protects(path):
		return nil, errProtected
	}
	file, info, err := confine.Open(f.dir, rel)
	if err != nil {
		return nil, err
	}
	e := entry{folder: f, path: path, shown: filepath.Join(f.name, named) + suffix(info.Mode()), kind: info.Mode().Type()}
	if e.ignores, err = f.ignoresOf(path, info.IsDir()); err != nil {
		file.Close()
		return nil, err
	}
	return &found{entry: e, file: file, size: info.Size()}, nil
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
