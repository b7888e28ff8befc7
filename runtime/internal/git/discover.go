package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"openprogram.internal/runtime/internal/worktree"
)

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
