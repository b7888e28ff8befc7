package shared

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"openprogram.internal/runtime/tool"
)

// Alternatives multiply the work of a match, which cannot be cancelled.
const (
	maxBraces = 3
	maxCommas = 24
)

// A glob picks paths out of a walk. The empty one picks them all.
type glob string

func parseGlob(pattern string) (glob, error) {
	switch {
	case !doublestar.ValidatePattern(pattern):
		return "", tool.Fail(tool.InvalidValue, "glob is malformed; close each [ and {, or escape it with a backslash", nil)
	case strings.Count(pattern, "{") > maxBraces || strings.Count(pattern, ",") > maxCommas:
		return "", tool.Fail(tool.InvalidValue, "glob has more than 3 {} groups or 24 commas; use a simpler one", nil)
	}
	return glob(pattern), nil
}

// matches takes paths as they are shown. A glob with a slash may start from
// the root of the walk, from the share, or from the share's name.
func (g glob) matches(root, shown string) bool {
	if g == "" {
		return true
	}
	shown = strings.TrimSuffix(shown, "/")
	if !strings.Contains(string(g), "/") {
		return doublestar.MatchUnvalidated(string(g), path.Base(shown))
	}
	pattern := strings.TrimPrefix(string(g), "./")
	fromRoot, _ := below(root, shown)
	_, fromShare, _ := strings.Cut(shown, "/")
	return doublestar.MatchUnvalidated(pattern, fromRoot) ||
		doublestar.MatchUnvalidated(pattern, fromShare) ||
		doublestar.MatchUnvalidated(pattern, shown)
}
