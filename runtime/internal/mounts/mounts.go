// Package mounts finds the other paths that lead to a file because its file
// system is mounted more than once.
package mounts

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A mount shows the directory root of a file system at point.
type mount struct{ device, root, point string }

// A Table is the system's mounts at one moment. The zero Table has none.
type Table struct {
	all []mount // Of two on one point, the later hides the earlier.
	// overlapping are those that show some file that another shows too.
	overlapping []mount
}

func newTable(all []mount) Table {
	t := Table{all: all}
	for _, m := range all {
		overlaps := func(other mount) bool {
			return other != m && other.device == m.device && (holds(m.root, other.root) || holds(other.root, m.root))
		}
		if slices.ContainsFunc(all, overlaps) {
			t.overlapping = append(t.overlapping, m)
		}
	}
	return t
}

// A Name is another path to a file.
type Name struct {
	Path string
	// Mirror, unless empty, is the directory at which Path's mount shows the
	// whole root file system a second time.
	Mirror string
}

// OtherNames returns the other paths to abs, which is clean and need not exist.
func (t Table) OtherNames(abs string) []Name {
	if !slices.ContainsFunc(t.overlapping, func(m mount) bool { return holds(m.point, abs) }) {
		return nil
	}
	own := t.holding(abs)
	inside := filepath.Join(own.root, abs[len(own.point):])
	var names []Name
	for _, m := range t.overlapping {
		if m == own || m.device != own.device || !holds(m.root, inside) {
			continue
		}
		name := Name{Path: filepath.Join(m.point, inside[len(m.root):])}
		if t.holding(name.Path) != m {
			continue // Another mount hides it there.
		}
		if top := t.holding("/"); m != top && m.device == top.device && holds(m.root, top.root) {
			name.Mirror = m.point
		}
		names = append(names, name)
	}
	return names
}

// holding returns the mount in which abs lies.
func (t Table) holding(abs string) (found mount) {
	for _, m := range t.all {
		if len(m.point) >= len(found.point) && holds(m.point, abs) {
			found = m
		}
	}
	return found
}

func holds(dir, abs string) bool {
	dir = strings.TrimSuffix(dir, "/")
	return len(abs) >= len(dir) && sameName(abs[:len(dir)], dir) && (len(abs) == len(dir) || abs[len(dir)] == '/')
}

// A search or a diff consults the table for each of its files, and no caller
// can change it.
const maxAge = time.Second

// A Cache keeps the table for a second. Its zero value is ready for concurrent
// use.
type Cache struct {
	mu    sync.Mutex
	table Table
	read  time.Time
}

// Table returns the system's mounts, or the last that could be read.
func (c *Cache) Table() Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > maxAge {
		if all, err := list(); err == nil {
			c.table, c.read = newTable(all), time.Now()
		}
	}
	return c.table
}
