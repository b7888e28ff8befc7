package gitrules

import (
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const anyDepth = "**"

// A pattern is one line of an ignore file, or the start of a line of attributes.
type pattern struct {
	// glob is in doublestar's syntax. It is matched one path element at a
	// time, since git and doublestar disagree on much that spans a slash.
	glob     string
	anchored bool // to its file's directory; otherwise it names a base name
	dirOnly  bool
	negated  bool
}

func parse(content string) (patterns []pattern) {
	for line := range strings.SplitSeq(content, "\n") {
		line = trimTrailingSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		patterns = append(patterns, parsePattern(line))
	}
	return patterns
}

func parsePattern(text string) (p pattern) {
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.dirOnly = strings.CutSuffix(text, "/")
	p.anchored = strings.Contains(text, "/")
	p.glob = translate(strings.TrimPrefix(text, "/"))
	return p
}

func trimTrailingSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if len(trimmed) < len(line) && backslashes%2 == 1 {
		return trimmed + " "
	}
	return trimmed
}

// matches takes a path relative to the pattern's file, and its last element.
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

// translate rewrites a glob of git's for doublestar: braces become plain
// text, and bracket expressions are spelt out. A malformed glob, which git
// never matches, becomes the empty one.
func translate(glob string) string {
	var out strings.Builder
	for glob != "" {
		c := glob[0]
		glob = glob[1:]
		switch {
		case c == '[':
			class, rest, ok := translateClass(glob)
			if !ok {
				return ""
			}
			out.WriteString(class)
			glob = rest
		case c == '{' || c == '}':
			out.Write([]byte{'\\', c})
		case c != '\\':
			out.WriteByte(c)
		case glob == "":
			return ""
		case glob[0] != '/':
			out.Write([]byte{'\\', glob[0]})
			glob = glob[1:]
		}
	}
	return out.String()
}

// translateClass takes what follows a "[", and returns what follows its "]".
func translateClass(glob string) (class, rest string, ok bool) {
	class = "["
	if strings.HasPrefix(glob, "!") || strings.HasPrefix(glob, "^") {
		class, glob = "[!", glob[1:]
	}
	for first := true; glob != ""; first = false {
		if glob[0] == ']' && !first {
			return class + "]", glob[1:], true
		}
		if name, after, closed := strings.Cut(glob, ":]"); closed && strings.HasPrefix(name, "[:") && !strings.Contains(name, "]") {
			members := namedClass(name[2:])
			if members == "" {
				break
			}
			class, glob = class+members, after
			continue
		}
		var member string
		member, glob = cutMember(glob)
		class += member
		if len(glob) > 1 && glob[0] == '-' && glob[1] != ']' {
			member, glob = cutMember(glob[1:])
			class += "-" + member
		}
	}
	return "", "", false
}

// cutMember takes one character of a class, and returns it escaped.
func cutMember(glob string) (member, rest string) {
	glob = strings.TrimPrefix(glob, `\`)
	_, end := utf8.DecodeRuneInString(glob)
	if glob[:end] == "/" {
		return "\x00", glob[end:] // no name holds either, and this one splits no glob
	}
	return `\` + glob[:end], glob[end:]
}

// namedClass returns the members of a class such as [:alpha:], or "".
func namedClass(name string) string {
	return map[string]string{
		"alnum":  "0-9A-Za-z",
		"alpha":  "A-Za-z",
		"blank":  " \t",
		"cntrl":  "\x01-\x1f\x7f",
		"digit":  "0-9",
		"graph":  `\!-~`,
		"lower":  "a-z",
		"print":  " -~",
		"punct":  `\!-.:-@\[-` + "`" + `\{-~`,
		"space":  " \t\n\r",
		"upper":  "A-Z",
		"xdigit": "0-9A-Fa-f",
	}[name]
}

// bytewise makes a character of each byte, since git's "?" matches a byte.
func bytewise(s string) string {
	if isASCII(s) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range runes {
		runes[i] = rune(s[i])
	}
	return string(runes)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func fold(s string) string {
	return strings.ToLower(strings.ToUpper(norm.NFC.String(s)))
}
