// Package external holds what commands and upstreams are told about the
// server that starts them.
package external

import (
	"log/slog"

	"openprogram.internal/runtime/redact"
)

// A Host is the server on whose behalf an external program runs.
type Host struct {
	// Environ is the server's own environment. A program inherits only a
	// few harmless variables from it.
	Environ []string
	// Secrets are kept out of a program's environment and out of the log.
	Secrets redact.Secrets
	// Passable are those of the Secrets that the owner has written into programs'
	// variables, and that are therefore passed on.
	Passable redact.Secrets
	// Log is the owner's log. It must not be nil.
	Log *slog.Logger
	// Version is the server's, as upstreams are told it.
	Version string
}
