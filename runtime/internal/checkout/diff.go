package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

// A Request says what to compare, in the caller's words. The zero Request is
// for all that is uncommitted.
type Request struct {
	// Base is a revision, or a range that gives Head too. The comparison starts
	// at the merge base of the two.
	Base string
	// Head is a revision. Without one the comparison ends at the work tree, or
	// at the index if Staged is set.
	Head   string
	Staged bool
	// Context is the number of unchanged lines around each change.
	Context int
}

// A Diff is the part of a change that may be seen.
type Diff struct {
	// Folder is the share that was read, Top the top of the work tree, and Path
	// what was asked about, relative to that.
	Folder    *share.Folder
	Top, Path string
	// Branch is the one that is checked out, or "" if the head is detached.
	Branch string
	// From is empty before the first commit. To is empty for the work tree, and
	// for the index.
	From, To git.ID
	Staged   bool
	Files    []File // in path order
	// Hidden counts the changed files in the share that may not be seen.
	Hidden int
}

// Diff returns the changes at and below the source's path.
func (s Source) Diff(ctx context.Context, req Request) (Diff, error) {
	return look(ctx, s, func(ctx context.Context, v *view) (Diff, error) { return v.diff(ctx, req) })
}

func (v *view) diff(ctx context.Context, req Request) (Diff, error) {
	comparison, err := v.comparison(ctx, req)
	if err != nil {
		return Diff{}, err
	}
	branch, err := v.repo.Branch(ctx)
	if err != nil {
		return Diff{}, err
	}
	changes, err := v.changes(ctx, comparison)
	if err != nil {
		return Diff{}, err
	}
	d := Diff{Branch: v.clean(branch), From: comparison.From, To: comparison.To, Staged: req.Staged}
	d.Folder, d.Top, d.Path = v.folder, v.repo.Top, v.path
	if changes, d.Hidden, err = v.visible(changes); err != nil {
		return Diff{}, err
	}
	pairs, err := v.load(ctx, changes, comparison.ToWorkTree())
	if err != nil {
		return Diff{}, err
	}
	for _, p := range pairs {
		switch err := v.checkLinks(p); {
		case share.IsFault(err):
			return Diff{}, err
		case err != nil:
			d.Hidden++
		case !p.isUnchangedInLFS():
			d.Files = append(d.Files, v.describe(p))
		}
	}
	if len(d.Files) == 0 && !v.onDisk {
		return Diff{}, errNotFound
	}
	return d, v.compare(ctx, d.Files, req.Context)
}

// comparison turns the caller's words into commits. It covers all that is
// shared, whatever the path, so that a rename from a hidden file is known as one.
func (v *view) comparison(ctx context.Context, req Request) (c git.Comparison, err error) {
	if from, to, isRange := splitRange(req.Base); isRange {
		if req.Head != "" && req.Head != to {
			return c, tool.Fail(tool.InvalidValue, "base is a range, which already names the head; leave head out", nil)
		}
		req.Base, req.Head = from, to
	}
	c = git.Comparison{Staged: req.Staged, Path: v.shared}
	switch {
	case req.Head != "" && req.Staged:
		return c, tool.Fail(tool.InvalidValue, "staged compares the index, so it cannot go with head or a range; leave one out", nil)
	case req.Head != "" && req.Base == "":
		return c, tool.Fail(tool.InvalidValue, "head needs a base; for one commit, give base=REV^ and head=REV, and for what is uncommitted give neither", nil)
	case req.Base == "":
		c.From, err = v.repo.Head(ctx)
		return c, err
	}
	base, baseErr := v.repo.Resolve(ctx, req.Base)
	head, headErr := v.repo.Resolve(ctx, cmp.Or(req.Head, "HEAD"))
	if err := cmp.Or(baseErr, headErr); err != nil {
		return c, err
	}
	if req.Head != "" {
		c.To = head
	}
	c.From, err = v.repo.MergeBase(ctx, base, head)
	return c, err
}

// changes lists what differs, and learns what has become of those files since.
func (v *view) changes(ctx context.Context, c git.Comparison) ([]git.Change, error) {
	changes, err := v.repo.Changes(ctx, c)
	if err != nil || c.ToWorkTree() {
		return changes, err
	}
	var before, after []git.Entry
	for _, change := range changes {
		before, after = append(before, change.Old), append(after, change.New)
	}
	return changes, errors.Join(v.followRenames(ctx, c.From, before...), v.followRenames(ctx, c.To, after...))
}

// visible keeps the changes at the view's path whose names may all be seen,
// and counts the others there.
func (v *view) visible(changes []git.Change) (kept []git.Change, hidden int, err error) {
	for _, c := range changes {
		sides := slices.DeleteFunc([]git.Entry{c.Old, c.New}, func(e git.Entry) bool { return e.Path == "" })
		if !slices.ContainsFunc(sides, func(e git.Entry) bool { return within(v.path, e.Path) }) {
			continue
		}
		var err error
		for _, side := range sides {
			err = cmp.Or(err, v.check(side))
		}
		switch {
		case err == nil:
			kept = append(kept, c)
		case share.IsFault(err):
			return nil, 0, err
		case c.Untracked && c.Old.Path == "" && errors.Is(err, share.ErrIgnored):
			// The owner's own ignore file names it, so it is no change at all.
		default:
			hidden++
		}
	}
	return kept, hidden, nil
}

// checkLinks fails if either version is a symlink to what is hidden.
func (v *view) checkLinks(p *pair) error {
	for _, side := range p.sides() {
		if side.Mode == git.Symlink && side.loaded {
			if _, err := v.linkTarget(side.Path, side.content); err != nil {
				return err
			}
		}
	}
	return nil
}

// These bound the memory of one diff. The smallest files are taken first.
const (
	maxFileBytes = 4 << 20
	maxDiffBytes = 32 << 20
)

// A pair is a change with the content of its two versions.
type pair struct {
	git.Change
	old, new version
	omission Omission
}

// A version is one side of a change.
type version struct {
	git.Entry
	size    int64
	content string
	loaded  bool
}

// sides returns the versions that have content to compare.
func (p *pair) sides() []*version {
	return slices.DeleteFunc([]*version{&p.old, &p.new}, func(side *version) bool {
		return side.Mode == "" || side.Mode == git.Submodule
	})
}

func (p *pair) size() int64 { return p.old.size + p.new.size }

// isUnchangedInLFS reports whether the file in the work tree is the very one
// that the old version, a Git LFS pointer, stands for.
func (p *pair) isUnchangedInLFS() bool {
	return p.Filtered && p.new.loaded && p.Old.Path == p.New.Path && p.Old.Mode == p.New.Mode && !p.Conflicted &&
		strings.HasPrefix(p.old.content, "version https://git-lfs.github.com/spec/") &&
		strings.Contains(p.old.content, fmt.Sprintf("\noid sha256:%x\n", sha256.Sum256([]byte(p.new.content))))
}

// load reads both versions of each change, as far as the limits allow.
func (v *view) load(ctx context.Context, changes []git.Change, toWorkTree bool) ([]*pair, error) {
	var pairs []*pair
	for _, c := range changes {
		pairs = append(pairs, &pair{Change: c, old: version{Entry: c.Old}, new: version{Entry: c.New}})
	}
	if err := v.measure(ctx, pairs, toWorkTree); err != nil {
		return nil, err
	}
	chosen := choose(pairs)
	blobs, err := v.repo.Blobs(ctx, blobIDs(chosen))
	if err != nil {
		return nil, err
	}
	for _, p := range chosen {
		for _, side := range p.sides() {
			if side.ID != "" {
				side.content, side.loaded = blobs[side.ID]
			} else {
				side.content, err = v.readWorkTree(side.Entry)
				side.loaded = err == nil
			}
			if err := cmp.Or(ctx.Err(), share.OnlyFault(err)); err != nil {
				return nil, err
			}
			if !side.loaded {
				p.omission = Unreadable
			}
		}
	}
	return pairs, nil
}

// measure finds the size of each version, and the blobs that are missing.
func (v *view) measure(ctx context.Context, pairs []*pair, toWorkTree bool) error {
	sizes, err := v.repo.Sizes(ctx, blobIDs(pairs))
	for _, p := range pairs {
		if _, stored := sizes[p.new.ID]; toWorkTree && !stored {
			p.new.ID = ""
		}
		for _, side := range p.sides() {
			if size, present := sizes[side.ID]; present {
				side.size = size
			} else if side.ID != "" {
				p.omission = NotFetched
			} else if info, err := os.Lstat(filepath.Join(v.repo.Top, side.Path)); err == nil {
				side.size = info.Size()
			}
		}
	}
	return err
}

// choose returns the pairs that are to be read, and marks those that do not fit.
func choose(pairs []*pair) (chosen []*pair) {
	room := int64(maxDiffBytes)
	for _, p := range slices.SortedStableFunc(slices.Values(pairs), func(a, b *pair) int { return cmp.Compare(a.size(), b.size()) }) {
		switch {
		case p.omission != "":
		case max(p.old.size, p.new.size) > maxFileBytes:
			p.omission = TooLarge
		case p.size() > room:
			p.omission = NoRoom
		default:
			room -= p.size()
			chosen = append(chosen, p)
		}
	}
	return chosen
}

func blobIDs(pairs []*pair) (ids []git.ID) {
	for _, p := range pairs {
		for _, side := range p.sides() {
			if side.ID != "" {
				ids = append(ids, side.ID)
			}
		}
	}
	return ids
}

// readWorkTree opens a file as shared_read would, but follows no symlink.
func (v *view) readWorkTree(e git.Entry) (string, error) {
	if e.Mode == git.Symlink {
		return os.Readlink(filepath.Join(v.repo.Top, e.Path))
	}
	rel, _ := v.inShare(e.Path)
	file, err := v.folder.Open(rel, v.Restricted)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if file.Size > maxFileBytes {
		return "", fmt.Errorf("%s has grown", e.Path)
	}
	content := make([]byte, file.Size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, file.Size), content)
	return string(content), err
}
