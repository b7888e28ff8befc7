package shared

import (
	"bytes"

	"openprogram.internal/runtime/tool"
)

// pageSize leaves room within the limit for a closing note.
const pageSize = tool.MaxText - 200

// A page is a tool's text: whole lines, and perhaps a note in brackets.
type page struct{ lines []byte }

func (p *page) empty() bool { return len(p.lines) == 0 }

func (p *page) room() int { return pageSize - len(p.lines) - len("\n") }

// add appends one line made of parts, or returns errEnough.
func (p *page) add(parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > p.room() {
		return errEnough
	}
	for _, part := range parts {
		p.lines = append(p.lines, part...)
	}
	p.lines = append(p.lines, '\n')
	return nil
}

func (p *page) result() tool.Result {
	return tool.Text(string(bytes.TrimSuffix(p.lines, []byte{'\n'})))
}

func (p *page) resultWith(note string) tool.Result {
	return tool.Text(string(p.lines) + "[" + note + "]")
}
