package config

import (
	"strings"
	"unicode"
)

// maxNameLength is the longest tool name that model APIs accept.
const maxNameLength = 64

// isAlphanumericOr reports whether s is not empty, and holds only ASCII
// letters, digits and the given punctuation.
func isAlphanumericOr(s, punctuation string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune(punctuation, r)
	})
}

// isName reports whether name can be that of a provider or an agent.
func isName(name string) bool { return isAlphanumericOr(name, "_-.") && len(name) <= maxNameLength }

func checkName(name string, at node) error {
	if !isName(name) {
		return at.errorf(`this is not a valid name; use 1 to %d letters, digits, "_", "-" and "."`, maxNameLength)
	}
	return nil
}

// forbiddenInShareName reports whether r has a special meaning in a path or in
// a rule's glob.
func forbiddenInShareName(r rune) bool {
	return unicode.IsControl(r) || strings.ContainsRune(`/\*?[]{}`, r)
}

func isShareName(name string) bool {
	return strings.Trim(name, ".") != "" && name[0] != '~' && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, forbiddenInShareName)
}
