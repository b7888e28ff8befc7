package gitrules

import (
	"slices"
	"strconv"
	"strings"
)

const (
	filterAttribute = "filter"
	blanks          = " \t\r\n"
	maxLineLength   = 2047 // Git passes over a longer line.
)

// A sheet is one file of attributes.
type sheet struct {
	prefix     string // the directory that the patterns are relative to, with a slash
	lines      []line
	macros     map[string][]state
	mayEncrypt bool
}

// A line gives states to the paths that match.
type line struct {
	exact, folded pattern
	states        []state
}

// A state is one of name, -name, !name and name=value.
type state struct {
	name, value string
	isSet       bool // It is the first of those, the only one that invokes a macro.
}

// parseSheet passes over the lines that git does.
func parseSheet(content, dir string) *sheet {
	s := &sheet{prefix: strings.TrimSuffix(dir, "/") + "/", macros: map[string][]state{}}
	for text := range strings.SplitSeq(strings.TrimPrefix(content, "\ufeff"), "\n") {
		text, _, _ = strings.Cut(strings.TrimSuffix(text, "\r"), "\x00")
		trimmed := strings.TrimLeft(text, blanks)
		if trimmed == "" || trimmed[0] == '#' || len(text) > maxLineLength {
			continue
		}
		glob, rest := cutGlob(trimmed)
		states, ok := parseStates(rest)
		if !ok || strings.HasPrefix(glob, "!") {
			continue
		}
		s.mayEncrypt = s.mayEncrypt || slices.ContainsFunc(states, state.encrypts)
		if macro, ok := strings.CutPrefix(glob, "[attr]"); ok && macro != "" {
			s.macros[macro] = states
			continue
		}
		s.add(glob, states)
		if wider, ok := widen(glob); ok && slices.ContainsFunc(states, state.encrypts) {
			s.add(wider, states)
		}
	}
	return s
}

func (s *sheet) add(glob string, states []state) {
	folded := parsePattern(glob)
	folded.glob = fold(folded.glob)
	s.lines = append(s.lines, line{parsePattern(bytewise(glob)), folded, states})
}

// widen returns "a/b*/**" for "a/b**". Against its own manual, git may let such
// stars span directories if they are a path's first wildcard.
func widen(glob string) (string, bool) {
	start, rest, ok := strings.Cut(glob, anyDepth)
	return start + "*/" + anyDepth + rest, ok && strings.Contains(glob, "/") && (rest == "" || rest[0] == '/') &&
		start != "" && !strings.HasSuffix(start, "/") && !strings.ContainsAny(start, `*?[\`)
}

// cutGlob takes the first word of a line, which may be quoted as in C.
func cutGlob(text string) (glob, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		// Unquote would replace the bytes that are not UTF-8.
		var raw []byte
		for rest := bytewise(quoted[1 : len(quoted)-1]); rest != ""; {
			var b rune
			b, _, rest, _ = strconv.UnquoteChar(rest, '"') // QuotedPrefix has checked it.
			raw = append(raw, byte(b))
		}
		return string(raw), text[len(quoted):]
	}
	if end := strings.IndexAny(text, blanks); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// parseStates is false if any name is malformed, which voids the whole line.
func parseStates(text string) (states []state, ok bool) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(blanks, r) }) {
		name, value, hasValue := strings.Cut(word, "=")
		s := state{name: name, value: value, isSet: !hasValue}
		if strings.HasPrefix(name, "-") || strings.HasPrefix(name, "!") {
			s = state{name: name[1:]}
		}
		if s.name == "" || s.name[0] == '-' || strings.ContainsFunc(s.name, isNotInName) {
			return nil, false
		}
		states = append(states, s)
	}
	return states, true
}

func isNotInName(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", r)
}

func (s state) encrypts() bool { return s.name == filterAttribute && isEncrypting(s.value) }

// filterOf returns the name of a file's filter, or "". The last word on an
// attribute stands, so the sheets, which start with the weakest, are read
// backwards.
func filterOf(path string, sheets []*sheet, folded bool) string {
	decided := map[string]bool{}
	spell := bytewise
	if folded {
		spell = fold
	}
	for _, s := range slices.Backward(sheets) {
		rel := spell(path[len(s.prefix):])
		base := rel[strings.LastIndexByte(rel, '/')+1:]
		for _, l := range slices.Backward(s.lines) {
			p := &l.exact
			if folded {
				p = &l.folded
			}
			if !p.matches(rel, base, false) {
				continue
			}
			if filter, ok := filterIn(l.states, sheets, decided); ok {
				return filter
			}
		}
	}
	return ""
}

// filterIn is false unless states decide the filter, if only through a macro.
// It adds the other attributes that they decide.
func filterIn(states []state, sheets []*sheet, decided map[string]bool) (string, bool) {
	for _, s := range slices.Backward(states) {
		if s.name == filterAttribute {
			return s.value, true
		}
		invokes := s.isSet && !decided[s.name]
		decided[s.name] = true
		if !invokes {
			continue
		}
		if filter, ok := filterIn(macro(s.name, sheets), sheets, decided); ok {
			return filter, true
		}
	}
	return "", false
}

// macro returns what name stands for, by its strongest definition.
func macro(name string, sheets []*sheet) []state {
	for _, s := range slices.Backward(sheets) {
		if states, ok := s.macros[name]; ok {
			return states
		}
	}
	return nil
}
