// Package git reads a repository with the installed git, without trusting it.
//
// A repository's settings can make git run programs, fetch objects and look in
// other directories, and each version of git adds more such settings. So git
// is never run in the repository's own git directory. It is given a temporary
// stand-in, which borrows the objects and refs and has a copy of the index,
// but whose config is ours. That config defines no filter, diff driver, hook
// or remote address, so an attribute has nothing to name and there is nowhere
// to fetch from. Whatever git writes, it writes to the stand-in.
//
// Paths are relative to the top of the work tree. This package does not know
// which of them may be seen.
package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/internal/worktree"
)

// These are the reasons for failure that a user can act on.
var (
	ErrNotInstalled = errors.New("git is not installed")
	ErrNoTempDir    = errors.New("no temporary directory")
	ErrNoRepository = errors.New("not in a git repository")
	// ErrForeign means that the repository leads to data that may be another's.
	ErrForeign = errors.New("the repository points outside itself")
	// ErrBorrows means that the repository has alternates.
	ErrBorrows = errors.New("the repository borrows objects from another")
	// ErrUnreadable means that git ran and failed.
	ErrUnreadable = errors.New("git cannot read the repository")
	ErrTooLarge   = errors.New("too much for one call")
	// ErrNoIndex means that the file given to [Repository.UseIndex] is missing.
	ErrNoIndex = errors.New("no such index")
)

// A Repository is a work tree and its history. It must be closed.
type Repository struct {
	// Top is the top directory of the work tree.
	Top string
	// Plain means that it is only a folder, read as one in which nothing has been committed.
	Plain bool

	program  string
	path     string // the PATH variable, which a wrapper around git may need
	real     worktree.GitDirs
	index    string // the real one
	standIn  worktree.GitDirs
	temp     string // holds the stand-in
	settings settings
}

// Open finds the repository that holds dir, an absolute path without symlinks
// that need not exist. If none does, it takes the folder plain, unless that is empty.
// The environment env finds git and the owner's own settings, and must hold no secret.
func Open(ctx context.Context, env []string, dir, plain string) (*Repository, error) {
	program, _, err := child.Program{Argv: []string{"git"}, Env: env, Dir: "/"}.Locate()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotInstalled, err)
	}
	top, dirs, err := discover(dir)
	if errors.Is(err, ErrNoRepository) && plain != "" {
		return open(ctx, program, env, plain, worktree.GitDirs{})
	} else if err != nil {
		return nil, err
	}
	if err := checkObjects(ctx, filepath.Join(dirs.Common, "objects")); err != nil {
		return nil, err
	}
	return open(ctx, program, env, top, dirs)
}

// OpenSubmodule returns [ErrNoRepository] for one that is not checked out. Unlike
// [Open] it follows a .git file anywhere, so nothing that it reads may be shown.
func (r *Repository) OpenSubmodule(ctx context.Context, env []string, path string) (*Repository, error) {
	top := filepath.Join(r.Top, path)
	dirs, err := worktree.Follow(top)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if resolved, _ := filepath.EvalSymlinks(top); dirs.Own == "" || resolved != top {
		return nil, ErrNoRepository
	}
	own, ownErr := filepath.EvalSymlinks(dirs.Own)
	common, commonErr := filepath.EvalSymlinks(dirs.Common)
	if err := errors.Join(ownErr, commonErr); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return open(ctx, r.program, env, top, worktree.GitDirs{Own: own, Common: common})
}

func open(ctx context.Context, program string, env []string, top string, dirs worktree.GitDirs) (_ *Repository, err error) {
	r := &Repository{Top: top, Plain: dirs.Own == "", program: program, real: dirs}
	if i := slices.IndexFunc(env, isPathVariable); i >= 0 {
		r.path = env[i]
	}
	if r.temp, err = os.MkdirTemp("", "mcp-serve-"); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoTempDir, err)
	}
	if r.Plain {
		err = r.buildEmpty()
	}
	if r.index = filepath.Join(r.real.Own, "index"); err == nil {
		r.settings, err = readSettings(ctx, r.program, env, r.real.Own)
	}
	if err == nil {
		err = r.buildStandIn()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Holds reports whether [Open] would find this repository from dir, and not one
// that is nested in it.
func (r *Repository) Holds(dir string) bool {
	top, _, err := discover(dir)
	return err == nil && top == r.Top || r.Plain && errors.Is(err, ErrNoRepository)
}

// UseIndex reads another file as the index, as GIT_INDEX_FILE has git do. A
// relative name starts at the top of the work tree.
func (r *Repository) UseIndex(name string) error {
	if r.index = name; !filepath.IsAbs(name) {
		r.index = filepath.Join(r.Top, name)
	}
	if _, err := os.Lstat(r.index); err != nil {
		return fmt.Errorf("%w: %w", ErrNoIndex, err)
	}
	return nil
}

// Close removes the stand-in.
func (r *Repository) Close() {
	_ = os.RemoveAll(r.temp) // At worst, it stays in the temporary directory.
}

// discover finds the work tree that holds dir, and its git directory.
//
// Git's own search would follow a .git file or core.worktree anywhere, and so
// could show another repository, or this one's files under other paths. Here a
// .git file counts only for a worktree that its repository lists, and for a
// submodule whose git directory is named after its path.
func discover(dir string) (top string, dirs worktree.GitDirs, err error) {
	for tree := range worktree.Above(dir) {
		own, common := tree.Git.Own, tree.Git.Common
		_, err := os.Lstat(filepath.Join(own, "HEAD"))
		switch {
		case common != "" && err != nil: // Git too passes over an empty .git.
		case common != "":
			return tree.Dir, tree.Git, nil
		case isSubmodule(tree.Dir, own):
			return tree.Dir, worktree.GitDirs{Own: own, Common: own}, nil
		default:
			return "", worktree.GitDirs{}, fmt.Errorf("%w: %s is no worktree or submodule of %q", ErrForeign, tree.Dir, own)
		}
	}
	return "", worktree.GitDirs{}, ErrNoRepository
}

func isSubmodule(top, gitDir string) bool {
	if top == "/" {
		return false
	}
	outerTop, outer, err := discover(filepath.Dir(top))
	return err == nil && gitDir == filepath.Join(outer.Own, "modules", strings.TrimPrefix(top, outerTop))
}

// checkObjects refuses an object store through which another repository's
// history could be read.
func checkObjects(ctx context.Context, dir string) error {
	if info, err := os.Lstat(filepath.Join(dir, "info", "alternates")); err == nil && info.Size() > 0 {
		return ErrBorrows
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // git gc may be at work
		case err != nil:
			return fmt.Errorf("%w: %w", ErrUnreadable, err)
		case entry.Type()&fs.ModeSymlink != 0:
			return fmt.Errorf("%w: %s is a symlink", ErrForeign, path)
		}
		return ctx.Err()
	})
}

// openRegular neither follows a symlink nor waits on a FIFO.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, nil, fmt.Errorf("%w: %s is a symlink", ErrForeign, path)
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%w: %s is not a regular file", ErrUnreadable, path)
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}
