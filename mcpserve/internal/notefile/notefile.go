// Package notefile reads notes from the files that people keep them in:
// Markdown, server-memory's JSON Lines, and our own export.
package notefile

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"openprogram.internal/sessions"
)

// Parse returns a file's notes, each of them valid. Those that are not from an
// export are trusted, and have only their text. An error starts with the file's
// name, and with the line if there is one to blame.
func Parse(name string, data []byte) ([]sessions.Note, error) {
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var found []noteAt
	if isJSON(name, text) {
		found, err = parseJSONLines(text)
	} else {
		found, err = parseMarkdown(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	notes := make([]sessions.Note, len(found))
	for i, note := range found {
		if err := note.Validate(); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, note.line, err)
		}
		notes[i] = note.Note
	}
	return notes, nil
}

// A noteAt is a note and the line on which it starts.
type noteAt struct {
	sessions.Note
	line int
}

func plainNote(text string, line int) noteAt {
	return noteAt{sessions.Note{Text: text, Trusted: true}, line}
}

func isJSON(name, text string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".md", ".markdown":
		return false
	}
	return strings.HasPrefix(strings.TrimLeft(text, " \t\n["), "{")
}

// Text decodes UTF-8, or UTF-16 that has a byte order mark, and ends lines with "\n".
func Text(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it is not UTF-8 text; save it as that")
	}
	// Files that have been joined have a byte order mark at the start of each.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(string(data)), nil
}
