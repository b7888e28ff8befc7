// Package shared gives callers read-only access to the folders that the owner
// has published. What is outside them, protected, git-ignored or not an
// ordinary file or directory is hidden: it looks like what does not exist.
package shared

import (
	"cmp"
	"slices"
	"sync"

	"openprogram.internal/authority"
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
// no shares. It does not touch the disk: each call sees the folders afresh.
func Tools(shares []Share, protected authority.Protected, secrets redact.Secrets) []*tool.Tool {
	if len(shares) == 0 {
		return nil
	}
	l := &library{
		shares:    slices.SortedFunc(slices.Values(shares), func(a, b Share) int { return cmp.Compare(a.Name+"/", b.Name+"/") }),
		protected: protected,
		scanners:  sync.Pool{New: func() any { return text.NewScanner(secrets) }},
	}
	tools := []*tool.Tool{l.listTool(), l.readTool(), l.grepTool()}
	for _, t := range tools {
		t.Capability, t.Locate = authority.MemoryRead, l.locate
	}
	return tools
}

// A library is all the shares.
type library struct {
	shares    []Share // in path order
	protected authority.Protected
	scanners  sync.Pool // of *text.Scanner
}
