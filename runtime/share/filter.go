package share

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/internal/mounts"
	"openprogram.internal/runtime/share/internal/confine"
	"openprogram.internal/runtime/share/internal/gitrules"
)

// A Restriction reports whether the owner's rules keep a path from the
// caller. The nil Restriction keeps back nothing.
type Restriction func(authority.Path) bool

func (r Restriction) covers(path authority.Path) bool { return r != nil && r(path) }

// ErrIgnored is the error for a path that git ignores.
var ErrIgnored = errors.New("ignored by git")

var (
	errOutside    = errors.New("outside the share")
	errProtected  = errors.New("protected")
	errRestricted = errors.New("restricted by a rule")
)

// A Filter judges paths in one folder, whether or not they are on disk. It
// remembers the ignore files and attributes that it has read, so it serves a
// single call, and one goroutine.
type Filter struct {
	folder     *Folder
	restricted Restriction
	mounts     mounts.Table
	protected  authority.Protected
	encryption encryption
	rules      map[string]*gitrules.Rules // by the directory in which they are in force
}

// Filter returns a new filter for the folder.
func (f *Folder) Filter(restricted Restriction) *Filter {
	filter := &Filter{
		folder: f, restricted: restricted, protected: f.protected, encryption: f.set.encryption(),
		mounts: f.set.mounts.Table(), rules: map[string]*gitrules.Rules{},
	}
	// A folder that may be shared may be so under its other names too.
	for _, name := range filter.mounts.OtherNames(f.dir) {
		filter.protected, _ = filter.protected.Sharing(name.Path)
	}
	return filter
}

// Check returns nil if a file or directory at rel could be seen today. It
// need not exist, so it may be a path from git's history. Where a symlink
// stands on the way today, its target is judged too.
func (f *Filter) Check(rel string, isDir bool) error {
	named := filepath.Join(f.folder.dir, rel)
	resolved, err := gate.RealPath(named)
	if err != nil {
		return err
	}
	path := authority.Path{Named: named, Real: resolved}
	if err := f.checkNames(path); err != nil {
		return err
	}
	_, err = f.checkGit(path, isDir)
	return err
}

// Open opens the file or directory at rel, unless it is hidden. It follows no symlink.
func (f *Filter) Open(rel string) (*File, error) {
	abs := filepath.Join(f.folder.dir, rel)
	return f.open(authority.Path{Named: abs, Real: abs})
}

// open follows no symlink, so one that was planted since path was resolved
// leads nowhere.
func (f *Filter) open(path authority.Path) (*File, error) {
	if err := f.checkNames(path); err != nil {
		return nil, err
	}
	content, info, err := confine.Open(f.folder.dir, f.folder.rel(path.Real))
	if err != nil {
		return nil, err
	}
	e := &Entry{filter: f, path: path}
	if info.IsDir {
		e.kind = fs.ModeDir
	}
	e.shown = filepath.Join(f.folder.name, f.folder.rel(path.Named)) + suffix(e.kind)
	if e.ignores, err = f.checkGit(path, e.IsDir()); err != nil {
		content.Close()
		return nil, err
	}
	return &File{Entry: e, Size: info.Size, content: content}, nil
}

// follow resolves the symlinks in path and returns what it leads to, unless
// that is hidden.
func (f *Filter) follow(path authority.Path) (*Entry, error) {
	resolved, err := filepath.EvalSymlinks(path.Real)
	if err != nil {
		return nil, err
	}
	file, err := f.open(authority.Path{Named: path.Named, Real: resolved})
	if err != nil {
		return nil, err
	}
	return file.Entry, file.Close()
}

// checkNames is the part of the rule that needs only the path's names.
func (f *Filter) checkNames(path authority.Path) error {
	switch {
	case !f.folder.holds(path.Named) || !f.folder.holds(path.Real):
		return errOutside
	case f.protects(path):
		return errProtected
	case f.restricted.covers(path):
		return errRestricted
	}
	return nil
}

// protects reports whether path is protected under any name that it has.
func (f *Filter) protects(path authority.Path) bool {
	return f.covers(path.Real) || path.Named != path.Real && f.covers(path.Named) ||
		slices.ContainsFunc(f.mounts.OtherNames(path.Real), func(n mounts.Name) bool { return f.covers(n.Path) })
}

// covers lets a project's .claude/CLAUDE.md be read, since it holds rules and no settings. That
// of the home directory is the owner's own.
func (f *Filter) covers(abs string) bool {
	if dir, isRules := strings.CutSuffix(abs, "/.claude/CLAUDE.md"); isRules {
		resolved, err := gate.RealPath(dir)
		return err != nil || f.folder.set.holdsHome(resolved) || f.protected.Covers(dir)
	}
	return f.protected.Covers(abs)
}

// checkGit fails if path is ignored or encrypted by either of its names. For a
// directory it returns the ignore rules in force inside it.
func (f *Filter) checkGit(path authority.Path, isDir bool) (ignores, error) {
	inside, err := byEachName(path, ignores{}, func(_ *gitrules.Rules, name string) (*gitrules.Rules, error) {
		if isDir || name == f.folder.dir {
			return f.rulesIn(name)
		}
		return f.rulesBeside(name, false)
	})
	if err != nil {
		return inside, err
	}
	return inside, f.encryption.check(path, isDir)
}

// rulesIn returns the rules in force in dir, or fails if dir is ignored.
func (f *Filter) rulesIn(dir string) (rules *gitrules.Rules, err error) {
	if rules, ok := f.rules[dir]; ok {
		return rules, nil
	}
	if dir == f.folder.dir {
		rules, err = f.folder.set.global.At(dir)
	} else if rules, err = f.rulesBeside(dir, true); err == nil {
		rules, err = f.folder.set.global.Enter(rules, dir)
	}
	if err == nil {
		f.rules[dir] = rules
	}
	return rules, err
}

// rulesBeside returns the rules in force in the directory that holds abs, or
// fails if abs is ignored.
func (f *Filter) rulesBeside(abs string, isDir bool) (*gitrules.Rules, error) {
	rules, err := f.rulesIn(filepath.Dir(abs))
	if err == nil && rules.Ignore(abs, isDir) {
		return nil, ErrIgnored
	}
	return rules, err
}

// ignores are the rules in force in a directory, by each of its names.
type ignores struct{ named, real *gitrules.Rules }

// byEachName takes a step from both sets of rules, or once if path has only
// one name.
func byEachName(path authority.Path, from ignores, step func(*gitrules.Rules, string) (*gitrules.Rules, error)) (to ignores, err error) {
	to.real, err = step(from.real, path.Real)
	to.named = to.real
	if err == nil && path.Named != path.Real {
		to.named, err = step(from.named, path.Named)
	}
	return to, err
}

func (i ignores) exclude(path authority.Path, isDir bool) bool {
	return i.real.Ignore(path.Real, isDir) || path.Named != path.Real && i.named.Ignore(path.Named, isDir)
}

// IsFault reports whether err is the machine's trouble or a cancellation, and
// so says nothing about a path. A fault must not be reported as "not found".
func IsFault(err error) bool {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOMEM || errno == syscall.EIO
	}
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// OnlyFault returns err if it is a fault, and nil if it is just a reason to
// leave a path out.
func OnlyFault(err error) error {
	if IsFault(err) {
		return err
	}
	return nil
}
