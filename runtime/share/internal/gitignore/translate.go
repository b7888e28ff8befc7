package gitignore

import (
	"strings"
	"unicode/utf8"
)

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
