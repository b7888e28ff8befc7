// Package checkout is a share's git repository as one caller may see it: its
// changes, its log and its old files.
//
// Git only names paths and hands over blobs. Each path is then judged by
// package share, as it would be today, and each text is decoded and masked
// before anything is compared. An error from this package is fit for a tool to
// return.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/internal/text"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

// timeLimit ends a git that waits for ever, as on a FIFO in a file's place.
const timeLimit = time.Minute

// A Source is a path in a share, and the terms on which it is read.
type Source struct {
	// Places are what the caller's path can mean. The first that is not hidden
	// is used.
	Places     []share.Place
	Restricted share.Restriction
	Masks      text.Masks
	// Env is git's environment, without secrets.
	Env []string
}

// A view is a source with its repository open. Its paths are relative to the
// top of the repository.
type view struct {
	Source
	repo   *git.Repository
	folder *share.Folder
	filter *share.Filter
	path   string // what was asked about
	onDisk bool   // whether that exists today
	shared string // the part of the repository that is in the share
	// formerNames are paths in old commits of files that are hidden today.
	formerNames map[string]bool
}

// look does work in the repository that holds the source's path.
func look[T any](ctx context.Context, s Source, work func(context.Context, *view) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var result T
	v, err := s.open(limited)
	if err == nil {
		defer v.repo.Close()
		result, err = work(limited, v)
	}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	return result, explain(err)
}

func (s Source) open(ctx context.Context) (*view, error) {
	for _, place := range s.Places {
		v := &view{Source: s, folder: place.Folder, filter: place.Folder.Filter(s.Restricted), formerNames: map[string]bool{}}
		abs, err := v.admit(place.Rel)
		if share.IsFault(err) {
			return nil, err
		} else if err != nil {
			continue
		}
		if !v.folder.SharesHistoryAt(abs) {
			return nil, errUnsharedRepository
		}
		if v.repo, err = git.Open(ctx, s.Env, abs); err != nil {
			return nil, err
		}
		v.path, v.shared = below(v.repo.Top, abs), below(v.repo.Top, v.folder.Dir())
		return v, nil
	}
	return nil, errNotFound
}

// admit returns the absolute path that git knows a place by, unless the place
// is hidden. A link to a file keeps its own name, since git tracks the link.
func (v *view) admit(rel string) (string, error) {
	abs := filepath.Join(v.folder.Dir(), rel)
	info, err := os.Stat(abs)
	v.onDisk = err == nil
	switch {
	case v.onDisk:
		err = v.filter.Check(rel, info.IsDir())
	case rel != "": // It may have been a file or a directory.
		err = cmp.Or(v.filter.Check(rel, false), v.filter.Check(rel, true))
	}
	if err != nil {
		return "", err
	}
	if v.onDisk && info.IsDir() {
		return gate.RealPath(abs)
	}
	dir, err := gate.RealPath(filepath.Dir(abs))
	return filepath.Join(dir, filepath.Base(abs)), err
}

// inShare returns a path of the repository relative to the share. It is false
// for one outside the share, or one that git could not have checked out.
func (v *view) inShare(path string) (rel string, ok bool) {
	if path == "." || path != filepath.Clean(path) || !filepath.IsLocal(path) || !within(v.shared, path) {
		return "", false
	}
	return below(v.folder.Dir(), filepath.Join(v.repo.Top, path)), true
}

// check returns nil if the entry's path may be seen. See [share.IsFault].
func (v *view) check(e git.Entry) error {
	rel, ok := v.inShare(e.Path)
	if !ok || v.formerNames[e.Path] {
		return errNotFound
	}
	return v.filter.Check(rel, e.Mode == git.Submodule || e.Mode == git.Directory)
}

// followRenames hides those of a commit's files that have since been renamed to
// what is hidden. That takes a diff, which is spared if all the given entries
// are still in place.
func (v *view) followRenames(ctx context.Context, commit git.ID, entries ...git.Entry) error {
	isGone := func(e git.Entry) bool {
		_, err := os.Lstat(filepath.Join(v.repo.Top, e.Path))
		return err != nil
	}
	if commit == "" || !slices.ContainsFunc(entries, isGone) {
		return nil
	}
	changes, err := v.repo.Changes(ctx, git.Comparison{From: commit, Path: v.shared})
	for _, c := range changes {
		if c.Old.Path != "" && c.New.Path != "" && v.check(c.New) != nil {
			v.formerNames[c.Old.Path] = true
		}
	}
	return err
}

// linkTarget returns the path that a symlink leads to, unless that is hidden.
// As on disk, a link to what is hidden is hidden itself.
func (v *view) linkTarget(link, target string) (string, error) {
	if !filepath.IsAbs(target) {
		target = filepath.Join(v.repo.Top, filepath.Dir(link), target)
	}
	path, err := filepath.Rel(v.repo.Top, target)
	if err != nil {
		return "", err
	}
	return path, v.check(git.Entry{Path: path})
}

// show returns a path as the other shared tools give and take it.
func (v *view) show(path string) string {
	rel, _ := v.inShare(path)
	return v.clean(share.Quote(filepath.Join(v.folder.Name(), rel)))
}

func (v *view) clean(s string) string { return string(v.Masks.Clean([]byte(s))) }

// below returns abs relative to dir, or "" unless it lies below dir.
func below(dir, abs string) string {
	if rel, err := filepath.Rel(dir, abs); err == nil && rel != "." && filepath.IsLocal(rel) {
		return rel
	}
	return ""
}

// within reports whether path is dir or lies below it. An empty dir is the top.
func within(dir, path string) bool {
	return dir == "" || path == dir || strings.HasPrefix(path, dir+"/")
}

var (
	// errNotFound is the one answer for a path that is hidden or missing.
	errNotFound           = errors.New("hidden or missing")
	errUnsharedRepository = errors.New("a worktree of a repository that is not shared")
)

// explain tells the caller what went wrong and what to do. Git's own words go
// only to the owner.
func explain(err error) error {
	switch {
	case errors.Is(err, errNotFound):
		return tool.Fail(tool.NotFound, "no such path in a shared folder, or in that part of its history; a path is <share>/<relative>, as shared_list shows", err)
	case errors.Is(err, errUnsharedRepository):
		return tool.Fail(tool.Unavailable, "the path is in a linked worktree whose repository is not shared whole, so its history is not read; have the owner share that repository, or the worktree itself", err)
	case errors.Is(err, context.DeadlineExceeded):
		return tool.Fail(tool.Timeout, "git did not finish in a minute", err)
	case errors.Is(err, git.ErrNotInstalled):
		return tool.Fail(tool.Unavailable, "git is not installed, or is not on the server's PATH", err)
	case errors.Is(err, git.ErrNoTempDir):
		return tool.Fail(tool.Unavailable, "git needs a temporary directory; have the owner set the server's TMPDIR to one that it can write", err)
	case errors.Is(err, git.ErrNoRepository):
		return tool.Fail(tool.InvalidValue, "the path is not in a git repository; give a path inside one", err)
	case errors.Is(err, git.ErrNoCommit):
		return tool.Fail(tool.InvalidValue, "a revision names no commit here; give a branch, tag or commit hash, as in main, origin/main or HEAD~2. shared_log lists the commits, and nothing is fetched", err)
	case errors.Is(err, git.ErrUnrelated):
		return tool.Fail(tool.InvalidValue, "base and head have no ancestor in common here; give a base from shared_log, or deepen a shallow clone with `git fetch --unshallow`", err)
	case errors.Is(err, git.ErrForeign):
		return tool.Fail(tool.Unavailable, "the repository's .git leads elsewhere, by a symlink or a .git file that is neither a listed worktree's nor that of a submodule in its original place, and is not followed; after moving a worktree, run `git worktree repair`", err)
	case errors.Is(err, git.ErrBorrows):
		return tool.Fail(tool.Unavailable, "the repository borrows objects from another, which is not read; have the owner run `git repack -a` in it and then delete .git/objects/info/alternates", err)
	case errors.Is(err, git.ErrTooLarge):
		return tool.Fail(tool.TooLarge, "git's answer is over 64 MiB; ask for less", err)
	case errors.Is(err, git.ErrUnreadable):
		return tool.Fail(tool.Unavailable, "git cannot read the repository: it is damaged, or is a partial clone that lacks an object, and nothing is fetched. The owner can see why with `mcp-serve tools run`", err)
	}
	return err
}
