package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// workTreeChanges adds to git's diff what only its status would tell.
func (r *Repository) workTreeChanges(ctx context.Context, c Comparison) ([]Change, error) {
	var (
		changes             []Change
		untracked, unmerged map[string]bool
	)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		changes, err = r.diff(groupCtx, c)
		return err
	})
	group.Go(func() (err error) {
		untracked, unmerged, err = r.unsettled(groupCtx, c.Path)
		return err
	})
	err := group.Wait()
	if moved := mayBeMoved(changes, untracked); err == nil && len(moved) > 0 {
		if err = r.track(ctx, moved); err == nil {
			changes, err = r.diff(ctx, c)
		}
	}
	if err != nil {
		return nil, err
	}

	for i, c := range changes {
		changes[i].Untracked, changes[i].Conflicted = untracked[c.New.Path], unmerged[c.Path()]
		delete(untracked, c.New.Path)
		delete(unmerged, c.Path())
	}
	for path := range untracked {
		changes = append(changes, Change{New: r.untrackedEntry(path), Untracked: true})
	}
	for path := range unmerged {
		changes = append(changes, conflictAt(path))
	}
	return changes, r.markFiltered(ctx, changes)
}

// unsettled returns the paths that are untracked, and those in conflict. A
// nested repository is one path, which ends in a slash.
func (r *Repository) unsettled(ctx context.Context, path string) (untracked, unmerged map[string]bool, err error) {
	args := []string{"ls-files", "-z", "-t", "--others", "--exclude-standard", "--unmerged"}
	if r.settings.last("index.sparse") == "true" {
		args = append(args, "--sparse") // To expand the index would touch the times of real objects.
	}
	out, err := r.command(append(args, pathspec(path)...)...).output(ctx)
	untracked, unmerged = map[string]bool{}, map[string]bool{}
	for _, record := range records(out) {
		if path, ok := strings.CutPrefix(record, "? "); ok {
			untracked[path] = true
		} else if _, path, ok := strings.Cut(record, "\t"); ok {
			unmerged[path] = true
		}
	}
	return untracked, unmerged, err
}

func (r *Repository) untrackedEntry(path string) Entry {
	if dir, isRepository := strings.CutSuffix(path, "/"); isRepository {
		return Entry{Path: dir, Mode: Submodule}
	}
	if info, err := os.Lstat(filepath.Join(r.Top, path)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return Entry{Path: path, Mode: Symlink}
	}
	return Entry{Path: path, Mode: Regular}
}

// mayBeMoved returns the untracked files to which a deleted one may have been
// moved. Git finds renames only among tracked files.
func mayBeMoved(changes []Change, untracked map[string]bool) (paths []string) {
	deleted := map[string]bool{}
	for _, c := range changes {
		if c.New.Path == "" {
			deleted[c.Old.Path] = true
		}
	}
	for path := range untracked {
		if len(deleted) > 0 && !deleted[path] && !strings.HasSuffix(path, "/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// track puts files in the stand-in's index without their content, so that git
// reads them from the work tree.
func (r *Repository) track(ctx context.Context, paths []string) error {
	var input strings.Builder
	placeholder := r.empty("blob")
	for _, path := range paths {
		fmt.Fprintf(&input, "%s %s\t%s\x00", Regular, placeholder, path)
	}
	c := r.command("update-index", "-z", "--index-info")
	c.input = input.String()
	_, err := c.output(ctx)
	return err
}

// markFiltered sets [Change.Filtered] where an attribute names a filter that
// the real settings define.
func (r *Repository) markFiltered(ctx context.Context, changes []Change) error {
	filters := map[string]bool{}
	for _, s := range r.settings {
		if s.kind() == "filter.*.clean" || s.kind() == "filter.*.process" {
			filters[s.subsection] = true
		}
	}
	var input strings.Builder
	for _, c := range changes {
		if c.Old.ID != "" && c.New.Mode != "" && c.New.ID == "" && filepath.IsLocal(c.New.Path) {
			input.WriteString(c.New.Path + "\x00")
		}
	}
	if len(filters) == 0 || input.Len() == 0 {
		return nil
	}
	check := r.command("check-attr", "-z", "--stdin", "filter")
	check.input = input.String()
	out, err := check.output(ctx)
	filtered := map[string]bool{}
	for fields := range slices.Chunk(records(out), 3) { // the path, "filter" and its value
		filtered[fields[0]] = filters[fields[len(fields)-1]]
	}
	for i, c := range changes {
		changes[i].Filtered = filtered[c.New.Path]
	}
	return err
}
