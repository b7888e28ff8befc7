package config

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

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

// fromUTF16 knows UTF-16 by its mark, or by the zero half of a first
// character that is ASCII. It returns anything else as it is.
func fromUTF16(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(data) == 0 || len(data)%2 != 0:
		return data
	case data[0] == 0xFF && data[1] == 0xFE, data[1] == 0:
		order = binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0:
		order = binary.BigEndian
	default:
		return data
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}
