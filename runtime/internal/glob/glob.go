// Package glob decides which globs a caller may give.
package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"openprogram.internal/runtime/tool"
)

// Alternatives multiply the work of a match, which cannot be cancelled.
const (
	maxBraces = 3
	maxCommas = 24
)

// Check returns an error, fit for a tool to return, unless the pattern is well
// formed and quick to match.
func Check(pattern string) error {
	switch {
	case !doublestar.ValidatePattern(pattern):
		return tool.Fail(tool.InvalidValue, "glob is malformed; close each [ and {, or escape it with a backslash", nil)
	case strings.Count(pattern, "{") > maxBraces || strings.Count(pattern, ",") > maxCommas:
		return tool.Fail(tool.InvalidValue, "glob has more than 3 {} groups or 24 commas; use a simpler one", nil)
	}
	return nil
}
