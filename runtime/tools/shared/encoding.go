package shared

import (
	"openprogram.internal/runtime/internal/text"
	"openprogram.internal/runtime/tool"
)

const (
	encodingProperty = `"encoding":{"type":"string","description":"If not UTF-8, such as gbk."}`
	encodingExamples = "gbk, shift_jis or windows-1251"
	// notUTF8 ends the note on text whose encoding had to be guessed.
	notUTF8 = "not UTF-8 and was read as Windows-1252; if that is wrong, set encoding, such as " + encodingExamples
)

func lookupEncoding(label string) (text.Encoding, error) {
	encoding, ok := text.LookupEncoding(label)
	if !ok {
		return encoding, tool.Fail(tool.InvalidValue, "encoding is unknown; use a name that web pages use, such as "+encodingExamples, nil)
	}
	return encoding, nil
}
