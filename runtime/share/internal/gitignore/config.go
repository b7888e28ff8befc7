package gitignore

import "strings"

const excludesFileKey = "core.excludesfile"

// A setting is one line of a git config file.
type setting struct {
	key   string // "section.name" in lower case, without any subsection
	value string
}

// parseConfig returns only the settings that lead to ignore files, since the
// others may hold credentials.
func parseConfig(content string) (settings []setting) {
	content = strings.ReplaceAll(strings.TrimPrefix(content, "\ufeff"), "\r\n", "\n")
	var section string
	for line := range strings.Lines(strings.ReplaceAll(content, "\\\n", "")) {
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			section, line, _ = strings.Cut(header, "]")
			section, _, _ = strings.Cut(section, " ")
		}
		name, written, _ := strings.Cut(line, "=")
		switch key := strings.ToLower(section + "." + strings.TrimSpace(name)); key {
		case excludesFileKey, "include.path", "includeif.path":
			if value := unquoteValue(written); value != "" {
				settings = append(settings, setting{key, value})
			}
		}
	}
	return settings
}

// unquoteValue drops a value's quotation marks, escapes and comment.
func unquoteValue(written string) string {
	var value []byte
	quoted := false
	for i := 0; i < len(written); i++ {
		switch c := written[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(written):
			i++
			value = append(value, written[i])
		case (c == '#' || c == ';') && !quoted:
			return strings.TrimSpace(string(value))
		default:
			value = append(value, c)
		}
	}
	return strings.TrimSpace(string(value))
}
