package shared

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"openprogram.internal/runtime/tool"
)

// noteRoom is the part of a result that is kept for its closing note.
const noteRoom = 300

// A page is a tool's text: whole lines, and perhaps a note in brackets.
type page struct {
	maxText int // 0 means tool.MaxText
	lines   []byte
}

func (ts *toolset) newPage() page { return page{maxText: ts.maxText} }

func (p *page) empty() bool { return len(p.lines) == 0 }

// room is the length of the longest line that still fits.
func (p *page) room() int {
	return cmp.Or(p.maxText, tool.MaxText) - noteRoom - len(p.lines) - len("\n")
}

// add appends one line, or returns errEnough.
func (p *page) add(line string) error {
	if len(line) > p.room() {
		return errEnough
	}
	p.lines = append(append(p.lines, line...), '\n')
	return nil
}

func (p *page) result() tool.Result {
	return tool.Text(string(bytes.TrimSuffix(p.lines, []byte{'\n'})))
}

func (p *page) resultWith(note string) tool.Result {
	return tool.Text(string(p.lines) + "[" + note + "]")
}

// errEnough ends a walk early, because the output is full.
var errEnough = errors.New("the output is full")

// maxRowText leaves room on a page for a row's headers.
const maxRowText = 16_000

// addRow adds lines that must stay together, and reports whether they fitted.
// A page's first row is cut to fit, so that a reader can get past any row.
func (p *page) addRow(row string) bool {
	if p.empty() {
		row = tool.Clip(row, p.room())
	}
	return p.add(row) == nil
}

// clip cuts a line or a message that is too long for a row.
func clip(text string) string {
	kept := tool.Clip(text, maxRowText)
	if len(kept) < len(text) {
		return fmt.Sprintf("%s… [%d more bytes]", kept, len(text)-len(kept))
	}
	return text
}
