package sessions

import (
	"context"
	"slices"

	"openprogram.internal/sessions/internal/db"
	"openprogram.internal/sessions/internal/search"
)

// A View is the part of a store that one caller may see: a project's sessions
// and notes, and the global ones. To a view, those of any other project do not
// exist, and it has no method that widens it. What it stores belongs to its
// project. It is safe for concurrent use, and two equal views see the same.
type View struct {
	db      *db.DB
	project string
	// unrestricted is set for the view that sees every project.
	unrestricted bool
}

// For returns the view from a project, which is named by its directory. The
// view from "" sees only what is global.
func (s *Store) For(project string) *View { return &View{db: s.db, project: project} }

// All returns the view that sees every project. What it stores is global. It is
// nil for a nil store.
func (s *Store) All() *View {
	if s == nil {
		return nil
	}
	return &s.View
}

// Project returns the project that v stores things in, or "" if they are global.
func (v *View) Project() string { return v.project }

// Sees reports whether v sees what belongs to a project.
func (v *View) Sees(project string) bool {
	return v.unrestricted || project == "" || project == v.project
}

// Projects lists every project that something has been stored in.
func (s *Store) Projects(ctx context.Context) ([]string, error) {
	return read(ctx, s.All(), func(tx *db.Tx) (dirs []string, _ error) {
		for row := range tx.Rows("SELECT dir FROM projects WHERE dir <> ''") {
			dirs = append(dirs, row.Text())
		}
		return dirs, nil
	})
}

// A projectRow is a project that something has been stored in. The global one
// is always there.
type projectRow struct {
	partition search.Partition
	dir       string
}

// projects lists those that v sees.
func (v *View) projects(tx *db.Tx) (projects []projectRow) {
	rows := tx.Rows("SELECT key, dir FROM projects WHERE dir IN ('', ?)", v.project)
	if v.unrestricted {
		rows = tx.Rows("SELECT key, dir FROM projects")
	}
	for row := range rows {
		projects = append(projects, projectRow{search.Partition(row.Key()), row.Text()})
	}
	return projects
}

// addProject must be called before anything is stored in a project.
func addProject(tx *db.Tx, dir string) {
	tx.Exec("INSERT OR IGNORE INTO projects (dir) VALUES (?)", dir)
}

func partitionOf(tx *db.Tx, dir string) search.Partition {
	return search.Partition(tx.Int("SELECT key FROM projects WHERE dir = ?", dir))
}

// index returns the part of a table that v may search.
func (v *View) index(tx *db.Tx, table search.Table) search.Index {
	index := search.Index{Table: table}
	for _, p := range v.projects(tx) {
		index.Partitions = append(index.Partitions, p.partition)
	}
	return index
}

// listVisible returns the first rows, in the given order, of all the projects
// that v sees. It asks list for each project's own, in that order, so the cost
// does not depend on what other projects hold. A limit of 0 or less means all.
func listVisible[T any](tx *db.Tx, v *View, limit int, order func(a, b T) int, list func(project string) []T) (all []T) {
	for _, p := range v.projects(tx) {
		all = append(all, list(p.dir)...)
	}
	slices.SortStableFunc(all, order)
	if limit > 0 {
		all = all[:min(len(all), limit)]
	}
	return all
}
