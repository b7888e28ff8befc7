package shared

import (
	"bytes"
	"cmp"

	"openprogram.internal/runtime/tool"
)

// noteRoom is the part of a result that is kept for its closing note.
const noteRoom = 300

// A page is a tool's text: whole lines, and perhaps a note in brackets.
type page struct {
	maxText int // 0 means tool.MaxText
	lines   []byte
}

func (l *library) newPage() page { return page{maxText: l.maxText} }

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
