// Package worktree reads how a git repository is laid out on disk. It starts
// no process. Every directory is absolute, and those of a [Tree] have no
// symlink in them.
package worktree

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A Tree is one work tree of a repository.
type Tree struct {
	// Dir is the top of the work tree.
	Dir string
	// Main is the directory that all of the repository's work trees have in
	// common: the main work tree, or a bare repository itself. It differs from
	// Dir only for a linked worktree that the repository lists, since a .git
	// file can point anywhere.
	Main string
	// Git is the tree's git directory. Own is empty if that cannot be found, and
	// Common is empty unless Own is known to belong to this tree.
	Git GitDirs
}

// At returns the work tree whose top is dir.
func At(dir string) (Tree, bool) {
	t := Tree{Dir: dir, Main: dir}
	name := filepath.Join(dir, dotGit)
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return Tree{}, false
	case info.IsDir():
		t.Git = GitDirs{Own: name, Common: name}
	case info.Mode().IsRegular():
		own, _ := pathIn(name, gitFilePrefix) // A tree whose file cannot be read is not linked.
		t.Git.Own = realPath(own)
		list := filepath.Dir(t.Git.Own)
		if filepath.Base(list) == "worktrees" && listedTree(t.Git.Own) == dir {
			t.Git.Common = filepath.Dir(list)
			t.Main = strings.TrimSuffix(t.Git.Common, "/"+dotGit)
		}
	}
	return t, true
}

// Above yields the work trees that hold dir, innermost first.
func Above(dir string) iter.Seq[Tree] {
	return func(yield func(Tree) bool) {
		for dir := dir; ; dir = filepath.Dir(dir) {
			if t, ok := At(dir); ok && !yield(t) || dir == "/" {
				return
			}
		}
	}
}

// IsLinked reports whether t is a linked worktree that its repository lists.
func (t Tree) IsLinked() bool { return t.Main != t.Dir }

// Linked returns the top of each linked worktree that the repository lists.
func (t Tree) Linked() []string {
	if t.Git.Common == "" {
		return nil
	}
	list := filepath.Join(t.Git.Common, "worktrees")
	entries, _ := os.ReadDir(list) // Most repositories have no such directory.
	var dirs []string
	for _, entry := range entries {
		if dir := listedTree(filepath.Join(list, entry.Name())); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Branch returns the branch that is checked out now. It is empty for a
// detached head, and where the name is not kept in a plain file.
func (t Tree) Branch() string {
	if t.Git.Own == "" {
		return ""
	}
	head, _ := firstLine(filepath.Join(t.Git.Own, "HEAD")) // The name is only for showing.
	branch, ok := strings.CutPrefix(head, "ref: refs/heads/")
	if !ok || branch == ".invalid" { // The reftable format leaves this placeholder.
		return ""
	}
	return branch
}

// listedTree returns the work tree that an entry in a repository's list
// names, or "".
func listedTree(entry string) string {
	gitFile, _ := pathIn(filepath.Join(entry, "gitdir"), "") // An entry that cannot be read names none.
	dir, ok := strings.CutSuffix(gitFile, "/"+dotGit)
	if !ok {
		return ""
	}
	return realPath(dir)
}

// realPath returns "" for a path that is empty or is not there.
func realPath(path string) string {
	if path == "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

const (
	dotGit        = ".git"
	gitFilePrefix = "gitdir: "
)

// GitDirs are the two halves of a git directory. They differ only for a linked
// worktree.
type GitDirs struct {
	Own    string // HEAD and the index
	Common string // the objects, the branches and the list of linked worktrees
}

// Follow returns the git directory that the .git in dir leads to, or the zero
// value if there is no .git. Unlike [At] it believes whatever it finds, so it
// suits only a reader for whom a false lead can do no harm.
func Follow(dir string) (GitDirs, error) {
	name := filepath.Join(dir, dotGit)
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return GitDirs{}, unlessMissing(err)
	case info.IsDir():
		return GitDirs{Own: name, Common: name}, nil
	}
	own, err := pathIn(name, gitFilePrefix)
	if err != nil {
		return GitDirs{}, err
	}
	own = cmp.Or(own, name)
	common, err := pathIn(filepath.Join(own, "commondir"), "")
	return GitDirs{Own: own, Common: cmp.Or(common, own)}, err
}

// pathIn returns the path that file holds after prefix, made absolute, or "".
func pathIn(file, prefix string) (string, error) {
	line, err := firstLine(file)
	path, ok := strings.CutPrefix(line, prefix)
	switch {
	case !ok || path == "":
		return "", err
	case filepath.IsAbs(path):
		return path, nil
	}
	return filepath.Dir(file) + "/" + path, nil // Cleaning it could skip a symlink.
}

// firstLine returns "" for what is missing or is no regular file. It does not
// wait for a FIFO.
func firstLine(file string) (string, error) {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return "", unlessMissing(err)
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	const longestPath = 4096
	content, err := io.ReadAll(io.LimitReader(f, longestPath))
	if err != nil {
		return "", err
	}
	line, _, _ := strings.Cut(string(content), "\n")
	return strings.TrimSuffix(line, "\r"), nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
