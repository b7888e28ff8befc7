package shared

import (
	"fmt"

	"openprogram.internal/runtime/tool"
)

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
