// Package shared gives callers read-only access to the folders that the owner
// has published.
package shared

import (
	"openprogram.internal/authority"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
)

// A Share is a folder that the owner has published under a name.
type Share struct {
	Name string
	// Dir is absolute. It may be a symlink, and may be missing.
	Dir string
}

// Tools returns the tools over shares.
func Tools(shares []Share, protected authority.Protected, secrets redact.Secrets) []*tool.Tool {
	return nil
}
