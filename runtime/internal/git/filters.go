package git

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// markFiltered sets [Change.Filtered] where an attribute names a filter that
// the real settings define.
func (r *Repository) markFiltered(ctx context.Context, changes []Change) error {
	filters := map[string]bool{}
	for _, s := range r.settings {
		if s.kind() == "filter.*.clean" || s.kind() == "filter.*.process" {
			filters[s.subsection] = true
		}
	}
	var paths []string
	for _, c := range changes {
		if c.Old.ID != "" && c.New.Mode != "" && c.New.ID == "" && filepath.IsLocal(c.New.Path) {
			paths = append(paths, c.New.Path)
		}
	}
	if len(filters) == 0 || paths == nil {
		return nil
	}
	values, err := r.checkAttributes(paths, "filter").attributes(ctx)
	for i, c := range changes {
		changes[i].Filtered = c.New.ID == "" && filters[values[Attribute{c.New.Path, "filter"}]]
	}
	return err
}

// settleFiltered takes the index's word for the filtered files that still have its
// time and size. Git goes by whole seconds, so it doubts an entry from the second in
// which the index was written, and compares the content, which always differs
// without the filter.
func (r *Repository) settleFiltered(ctx context.Context, changes []Change) ([]Change, error) {
	stamps := map[string]string{}
	var paths []string
	for _, c := range changes {
		if !c.Filtered || c.Untracked || c.Conflicted {
			continue
		}
		// A file system that keeps only seconds cannot tell either.
		if file, err := os.Lstat(filepath.Join(r.Top, c.New.Path)); err == nil && file.ModTime().Nanosecond() != 0 {
			paths = append(paths, c.New.Path)
			stamps[c.New.Path] = fmt.Sprintf("%d:%d %d", file.ModTime().Unix(), file.ModTime().Nanosecond(), uint32(file.Size())) // The index keeps 32 bits.
		}
	}
	if paths == nil {
		return changes, nil
	}
	settled := map[string]ID{}
	err := r.eachStamp(ctx, CommonPath(paths), func(e Entry, stamp string) {
		if stamps[e.Path] == stamp {
			settled[e.Path] = e.ID
		}
	})
	for i, c := range changes {
		if id := settled[c.New.Path]; id != "" {
			changes[i].New.ID, changes[i].Filtered = id, false
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return settled[c.New.Path] != "" && c.Old == c.New }), err
}

// eachStamp visits the index's entries with "SECONDS:NANOSECONDS SIZE". If git ever lays
// those out otherwise, no stamp will match, and the files will count as changed.
func (r *Repository) eachStamp(ctx context.Context, path string, visit func(e Entry, stamp string)) error {
	if err := r.copyIndex(); err != nil {
		return err
	}
	return r.listFiles(path, "--stage", "--debug").stream(ctx, func(stdout *bufio.Reader) error {
		for {
			record, err := stdout.ReadString(0)
			if err != nil {
				return unlessEOF(err)
			}
			facts := map[string]string{}
			for next, _ := stdout.Peek(1); string(next) == " "; next, _ = stdout.Peek(1) {
				line, _ := stdout.ReadString('\n') // The next record meets any error again.
				if fields := strings.Fields(line); len(fields) > 1 {
					facts[fields[0]] = fields[1]
				}
			}
			visit(parseEntry(strings.TrimSuffix(record, "\x00")), facts["mtime:"]+" "+facts["size:"])
		}
	})
}
