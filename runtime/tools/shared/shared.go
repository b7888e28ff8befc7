// Package shared gives callers read-only access to the folders that the owner
// has published. What is outside them, protected, git-ignored or not an
// ordinary file or directory is hidden: it looks like what does not exist.
package shared

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/shared/internal/text"
)

const (
	listName = "shared_list"
	readName = "shared_read"
	grepName = "shared_grep"
)

// A Share is a folder that the owner has published under a name.
type Share struct {
	Name string
	// Dir is absolute. It may be a symlink, and may be missing.
	Dir string
}

// Tools returns shared_list, shared_read and shared_grep, or nil if there are
// no shares. Each share's symlinks are resolved now, as the owner's rules
// are, so that changing one later cannot move a share from under its rules.
func Tools(shares []Share, protected authority.Protected, secrets redact.Secrets) []*tool.Tool {
	if len(shares) == 0 {
		return nil
	}
	l := &library{scanners: sync.Pool{New: func() any { return text.NewScanner(secrets) }}}
	for _, share := range shares {
		configured := filepath.Clean(share.Dir)
		if dir, err := gate.RealPath(share.Dir); err == nil && !protected.Covers(configured) {
			l.folders = append(l.folders, &folder{name: share.Name, configured: configured, dir: dir, protected: protected})
		}
	}
	slices.SortFunc(l.folders, func(a, b *folder) int { return cmp.Compare(a.name+"/", b.name+"/") })
	tools := []*tool.Tool{l.listTool(), l.readTool(), l.grepTool()}
	for _, t := range tools {
		t.Capability, t.Locate = authority.MemoryRead, l.locate
	}
	return tools
}

// A library is all the shares.
type library struct {
	folders  []*folder // in path order
	scanners sync.Pool // of *text.Scanner
}
