package checkout

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

// A Tree is some files as a commit or the index has them.
type Tree struct {
	// Root is the path that they are at or below, as that is shown, with a final slash.
	Root string
	// Files are in path order. Some may be taken out before they are read.
	Files []Stored

	repo *git.Repository
}

// A Stored is one file of a [Tree]. Shown is its path as a caller is given it, but unquoted.
type Stored struct {
	git.Entry
	Shown string
}

// Tree returns the files that may be seen at the source's path, in a revision or, without
// one, in the index. It has no links.
func (c *Checkout) Tree(ctx context.Context, revision string) (Tree, error) {
	commit, err := c.commitOrIndex(ctx, revision)
	if err != nil {
		return Tree{}, err
	}
	tree, err := c.tree(ctx, commit, c.path, func(string) bool { return true })
	if err == nil && len(tree.Files) == 0 && c.path != c.shared {
		err = errNotFound
	}
	return tree, err
}

func (c *Checkout) tree(ctx context.Context, commit git.ID, root string, wanted func(path string) bool) (Tree, error) {
	var entries []git.Entry
	err := c.repo.EachEntry(ctx, commit, []string{root}, func(e git.Entry) {
		if (e.Mode == git.Regular || e.Mode == git.Executable) && wanted(e.Path) {
			entries = append(entries, e)
		}
	})
	if err == nil {
		err = c.followRenames(ctx, commit, entries...)
	}
	tree := Tree{Root: c.named(root) + "/", repo: c.repo}
	for _, e := range entries {
		if err != nil {
			break
		} else if hidden := c.check(e); hidden == nil {
			tree.Files = append(tree.Files, Stored{e, c.clean(c.named(e.Path))})
		} else {
			err = share.OnlyFault(hidden)
		}
	}
	return tree, err
}

// Read visits each file's bytes, which are neither decoded nor masked, and are valid only
// during the visit. It counts the files that are too large, or that a partial clone lacks.
func (t Tree) Read(ctx context.Context, visit func(f Stored, content []byte) error) (unread int, _ error) {
	return t.read(ctx, maxBlob, visit)
}

func (t Tree) read(ctx context.Context, most int64, visit func(Stored, []byte) error) (unread int, _ error) {
	ids := func(files []Stored) (ids []git.ID) {
		for _, f := range files {
			ids = append(ids, f.ID)
		}
		return ids
	}
	sizes, err := t.repo.Sizes(ctx, ids(t.Files))
	if err != nil {
		return 0, err
	}
	files := slices.DeleteFunc(slices.Clone(t.Files), func(f Stored) bool {
		size, present := sizes[f.ID]
		return !present || size > most
	})
	return len(t.Files) - len(files), t.repo.EachBlob(ctx, ids(files), most, func(_ git.ID, content []byte) error {
		next := files[0]
		files = files[1:]
		return visit(next, content)
	})
}

// EachText visits the text of the share's wanted files, as they are at the end of a span,
// decoded and masked. It passes over those that are hidden, further restricted, or over 1 MiB.
// Several visits run at once.
func (c *Checkout) EachText(ctx context.Context, span Span, further share.Restriction, wanted func(path string) bool, visit func(path, text string)) error {
	const most = 1 << 20
	var visits errgroup.Group
	visits.SetLimit(2 * runtime.GOMAXPROCS(0))
	decode := func(path string, content []byte) {
		visits.Go(func() (err error) {
			defer tool.Recover(&err)
			if text, err := c.Masks.Decode(content); err == nil {
				visit(path, string(text))
			}
			return nil
		})
	}
	narrower := *c
	narrower.filter = c.folder.Filter(func(path authority.Path) bool { return c.Restricted(path) || further(path) })
	if span.ToWorkTree() {
		return errors.Join(narrower.eachOnDisk(ctx, wanted, most, decode), visits.Wait())
	}
	tree, err := narrower.tree(ctx, span.To, c.shared, wanted)
	if err == nil {
		_, err = tree.read(ctx, most, func(f Stored, content []byte) error {
			decode(f.Path, slices.Clone(content))
			return nil
		})
	}
	return errors.Join(err, visits.Wait())
}

func (c *Checkout) eachOnDisk(ctx context.Context, wanted func(path string) bool, most int64, visit func(path string, content []byte)) error {
	top, err := c.filter.Open(below(c.folder.Dir(), c.repo.Top))
	if err != nil {
		return share.OnlyFault(err)
	}
	defer top.Close()
	return top.Entry.Walk(ctx, math.MaxInt, func(e *share.Entry) error {
		path := filepath.Join(c.shared, strings.TrimPrefix(e.Path(), top.Entry.Path()))
		if e.IsDir() || !wanted(path) {
			return nil
		}
		file, err := e.Open()
		if err != nil {
			return share.OnlyFault(err)
		}
		defer file.Close()
		if file.Size > most {
			return nil
		}
		content := make([]byte, file.Size)
		if _, err = io.ReadFull(io.NewSectionReader(file, 0, file.Size), content); err == nil {
			visit(path, content)
		}
		return share.OnlyFault(err)
	})
}
