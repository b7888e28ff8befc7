package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

const maxDepth = 64

// A source is the text of a config file.
type source struct {
	file string
	text []byte
	// strict is set if it has no comment and no trailing comma.
	strict bool
}

// parse checks a file's syntax and returns its root. A file with nothing but
// comments is given an empty object.
func parse(file string, data []byte) (node, error) {
	src := &source{file: file, text: plainText(data)}
	if offset := firstInvalidByte(src.text); offset >= 0 {
		return node{}, src.errorAt(offset, "this line is not UTF-8 text; save the file as UTF-8")
	}
	empty, tooDeepAt := survey(src.text)
	if tooDeepAt >= 0 {
		return node{}, src.errorAt(tooDeepAt, fmt.Sprintf("lists and objects are nested more than %d deep; flatten them", maxDepth))
	}
	if empty {
		src.text = append(src.text, "{}\n"...)
	}
	value, err := hujson.Parse(src.text)
	if err != nil {
		return node{}, src.syntaxError(err)
	}
	src.strict = value.IsStandard()
	root := node{src: src, value: &value, offset: value.StartOffset}
	return root, root.checkRepeats()
}

func (s *source) errorAt(offset int, message string) error {
	line := 1 + bytes.Count(s.text[:min(offset, len(s.text)-1)], []byte("\n"))
	return fmt.Errorf("%s:%d: %s", s.file, line, message)
}

func firstInvalidByte(text []byte) int {
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return offset
		}
		offset += size
	}
	return -1
}

// survey finds out what hujson cannot be asked: whether there is no value at
// all, and where nesting passes the limit (or -1), as its recursion has none.
func survey(text []byte) (empty bool, tooDeepAt int) {
	empty = true
	for i, depth := 0, 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n':
			continue
		case bytes.HasPrefix(rest, []byte("//")):
			i += bytes.IndexByte(rest, '\n')
			continue
		case bytes.HasPrefix(rest, []byte("/*")):
			length := bytes.Index(rest[2:], []byte("*/"))
			if length < 0 {
				return false, -1
			}
			i += length + 3
			continue
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case rest[0] == '{' || rest[0] == '[':
			if depth++; depth > maxDepth {
				return false, i
			}
		case rest[0] == '}' || rest[0] == ']':
			depth--
		}
		empty = false
	}
	return empty, -1
}

// syntaxError puts one of hujson's errors in our own words. Its own quote the
// offending text, which may be a key.
func (s *source) syntaxError(err error) error {
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // else the file's start
	start := 0
	for range line - 1 {
		start += bytes.IndexByte(s.text[start:], '\n') + 1
	}
	offset := start + column - 1
	_, complaint, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	return s.errorAt(offset, diagnose(complaint, errors.Is(err, io.ErrUnexpectedEOF), s.text[offset:]))
}

// diagnose explains hujson's complaint about the text that starts at rest.
func diagnose(complaint string, atEnd bool, rest []byte) string {
	const curlyQuotes = "“”„‟‘’«»"
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	next, _ := utf8.DecodeRune(rest)
	badLiteral := strings.HasPrefix(complaint, "invalid literal")
	switch {
	case strings.ContainsRune(curlyQuotes, next), badLiteral && bytes.ContainsAny(line, curlyQuotes):
		return `curly quotes are not JSON; use straight double quotes (")`
	case bytes.HasPrefix(rest, []byte("```")):
		return "this is a Markdown code fence; delete the lines that start with ```"
	case next == '\'' || next == '`':
		return `single quotes and backticks are not JSON; use double quotes (")`
	case next == '#':
		return "# does not start a comment; use //"
	case next != ' ' && next != '\n' && !unicode.IsPrint(next):
		return fmt.Sprintf("there is an invisible character, %U; delete it or type a space", next)
	case atEnd && next == '/':
		return "this comment never ends; close it with */"
	case atEnd:
		return `the file ends too soon; close every ", [ and {`
	case badLiteral && next == '"':
		return `this string is not closed on its line, or holds a tab or a lone backslash; end it with ", and write \n, \t and \\`
	case badLiteral:
		return "this is not a JSON value; put keys and text in double quotes, and write numbers with digits alone"
	case strings.HasSuffix(complaint, "after top-level value"):
		return "there is text outside the outermost { }; put all settings inside one pair of braces"
	case strings.HasSuffix(complaint, "after object name"):
		return `a colon is missing; write "key": value`
	case strings.HasSuffix(complaint, "at start of object name"):
		return `a key is expected; write "key": value`
	case strings.Contains(complaint, "expecting ','") && strings.ContainsRune("]}:", next):
		return "a list or object is not closed, or not with its own kind of bracket; match each [ with ] and each { with }"
	case strings.Contains(complaint, "expecting ','"):
		return `a comma is missing; add one after the previous value (or write \" for a quote inside a string)`
	}
	return "a key or value is expected; add it, or remove the stray comma or character"
}
