package gitignore

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const anyDepth = "**"

// A pattern is one line of an ignore file.
type pattern struct {
	// glob is in doublestar's syntax. It is matched one path element at a
	// time, since git and doublestar disagree on much that spans a slash.
	glob     string
	anchored bool // to the ignore file's directory; otherwise it names a base name
	dirOnly  bool
	negated  bool
}

func parse(content string) (patterns []pattern) {
	for line := range strings.SplitSeq(content, "\n") {
		line = trimTrailingSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.dirOnly = strings.CutSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		p.glob = translate(strings.TrimPrefix(line, "/"))
		patterns = append(patterns, p)
	}
	return patterns
}

func trimTrailingSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if len(trimmed) < len(line) && backslashes%2 == 1 {
		return trimmed + " "
	}
	return trimmed
}

// matches takes a path relative to the ignore file, and its last element.
func (p *pattern) matches(rel, base string, isDir bool) bool {
	switch {
	case p.dirOnly && !isDir:
		return false
	case p.anchored:
		return matchPath(p.glob, rel)
	}
	return matchName(p.glob, base)
}

// matchPath backtracks only to the latest "**", so it is never exponential.
func matchPath(glob, path string) bool {
	var retryGlob, retryPath string
	for path != "" {
		want, restOfGlob, _ := strings.Cut(glob, "/")
		name, restOfPath, _ := strings.Cut(path, "/")
		switch {
		case len(want) >= len(anyDepth) && strings.Trim(want, "*") == "":
			if restOfGlob == "" {
				return true
			}
			glob, retryGlob, retryPath = restOfGlob, restOfGlob, restOfPath
		case matchName(want, name):
			glob, path = restOfGlob, restOfPath
		case retryPath != "":
			glob, path = retryGlob, retryPath
			_, retryPath, _ = strings.Cut(retryPath, "/")
		default:
			return false
		}
	}
	return glob == ""
}

func matchName(glob, name string) bool {
	// Most patterns are "name" or "*.ext", and most names match none of them.
	if glob == "" || isPlain(glob[0]) && glob[0] != name[0] {
		return false
	}
	if last := glob[len(glob)-1]; isPlain(last) && last != name[len(name)-1] {
		return false
	}
	return doublestar.MatchUnvalidated(glob, name)
}

func isPlain(c byte) bool {
	return c != '*' && c != '?' && c != '[' && c != ']' && c != '\\'
}
