package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
)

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
