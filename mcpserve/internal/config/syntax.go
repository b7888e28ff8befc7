package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"openprogram.internal/runtime/jsonscan"
)

const maxDepth = 64

// A source is the text of a config file.
type source struct {
	file string
	text []byte
	// strict is true if the text has no comment and no trailing comma.
	strict bool
}

// parse checks a file's syntax and returns its root. A file with nothing but
// comments is given an empty object.
func parse(file string, data []byte) (node, error) {
	src := &source{file: file, text: plainText(data)}
	if i := slices.IndexFunc(src.lines(), isNotText); i >= 0 {
		return node{}, src.errorOnLine(i+1, "this line is not UTF-8 text; save the file as UTF-8")
	}
	empty, tooDeepAt := scanNesting(src.text)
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

func (s *source) lines() []string { return strings.Split(string(s.text), "\n") }

func (s *source) errorAt(offset int, message string) error {
	return s.errorOnLine(1+bytes.Count(s.text[:offset], []byte("\n")), message)
}

func (s *source) errorOnLine(line int, message string) error {
	return fmt.Errorf("%s:%d: %s", s.file, line, message)
}

func isNotText(line string) bool { return !utf8.ValidString(line) || strings.ContainsRune(line, 0) }

// scanNesting reports whether the text holds only comments and white space, and
// the offset at which its nesting passes maxDepth, or -1. It runs before
// hujson, which refuses an empty file, and overflows the stack on a file of
// brackets that is within [MaxSize].
func scanNesting(text []byte) (empty bool, tooDeepAt int) {
	empty = true
	var scanner jsonscan.Scanner
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case scanner.InString: // Nothing in a string starts a comment.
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
		}
		scanner.Step(text[i])
		if scanner.Depth > maxDepth {
			return false, i
		}
		empty = false
	}
	return empty, -1
}

// syntaxError rewords one of hujson's errors. The original is never shown,
// because it quotes the offending text, which may be a provider's key.
func (s *source) syntaxError(err error) error {
	line, column := 1, 1 // These stand if the error names no position.
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	lines := s.lines()
	hint := syntaxHint(err, lines[line-1][column-1:])
	return s.errorOnLine(min(line, len(lines)-1), hint) // The end of the file counts as its last line.
}

// syntaxHint names the mistakes that pasting brings or that are hard to see, and
// gives the rules for all others. rest is the line from where parsing failed.
func syntaxHint(err error, rest string) string {
	const curlyQuotes = "“”„‟‘’«»"
	next, _ := utf8.DecodeRuneInString(rest)
	badString := next == '"' && strings.Contains(err.Error(), "invalid literal")
	switch {
	case strings.ContainsRune(curlyQuotes, next), badString && strings.ContainsAny(rest, curlyQuotes):
		return `curly quotes are not JSON; use straight double quotes (")`
	case strings.HasPrefix(rest, "```"):
		return "this is a Markdown code fence; delete the lines that start with ```"
	case !unicode.IsPrint(next):
		return fmt.Sprintf("there is an invisible character, %U; delete it or type a space", next)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return `the file ends too soon; close every ", [, { and /*`
	case badString:
		return `this string is not closed on its line, or holds a tab or a lone backslash; end it with ", and write \n, \t and \\`
	case next == '"' && strings.Contains(err.Error(), "expecting ','"):
		return "a comma is missing; add one after the previous value"
	}
	return `this is not valid JSON; write one { "key": value, … } with matching brackets, keys and text in double quotes, and comments after //`
}

// plainText undoes what editors do to a file: it returns UTF-8 with no byte
// order mark and with every line, the last included, ended by "\n".
func plainText(data []byte) []byte {
	text := bytes.TrimLeft(fromUTF16(data), "\uFEFF")
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	// Left alone, a bare CR would let the first comment swallow the file.
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return text
}

// fromUTF16 decodes UTF-16 that starts with a byte order mark or with an ASCII
// character, one of whose bytes is zero. It does not decode anything else.
func fromUTF16(data []byte) []byte {
	var unmarked transform.Transformer = transform.Nop
	switch {
	case len(data) == 0 || len(data)%2 != 0:
		return data
	case data[1] == 0:
		unmarked = xunicode.UTF16(xunicode.LittleEndian, xunicode.IgnoreBOM).NewDecoder()
	case data[0] == 0:
		unmarked = xunicode.UTF16(xunicode.BigEndian, xunicode.IgnoreBOM).NewDecoder()
	}
	text, _, _ := transform.Bytes(xunicode.BOMOverride(unmarked), data) // Bad input is replaced, not refused.
	return text
}
