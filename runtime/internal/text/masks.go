package text

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"openprogram.internal/runtime/internal/mask"
	"openprogram.internal/runtime/redact"
)

// Masks are what is kept out of text. The zero value hides nothing.
type Masks struct {
	// Secrets are the server's own: its token and the providers' keys.
	Secrets redact.Secrets
	// Credentials are anyone's, known by their shape. Nil leaves them as they are.
	Credentials *mask.Credentials
}

// Clean returns a whole text as masked UTF-8, with every line feed in place.
// It must be whole because a private key is known by its first line. Clean
// never writes to data, but may return it.
func (m Masks) Clean(data []byte) []byte {
	masked := m.hide(data, 0, len(data), mask.KeyBlock{})
	if utf8.Valid(masked) {
		return masked
	}
	return m.hideSecrets(fromWindows1252(masked))
}

// Decode returns a whole file as a [Scanner] reads it, or [ErrBinary].
func (m Masks) Decode(file []byte) ([]byte, error) {
	if wide := utf16Of(file); wide != nil {
		file, _ = wide.NewDecoder().Bytes(file) // Bad input is replaced, not refused.
	}
	if isBinary(file) {
		return nil, ErrBinary
	}
	if endsLinesWithCR(file) {
		file = bytes.ReplaceAll(file, []byte{'\r'}, []byte{'\n'})
	}
	return m.Clean(bytes.TrimPrefix(file, []byte(utf8BOM))), nil
}

// hide is [mask.Credentials.Hide] for both kinds. Secrets go first, since one
// that was partly masked for its shape would no longer be recognised.
func (m Masks) hide(data []byte, from, to int, block mask.KeyBlock) []byte {
	if m.Secrets.InBytes(data[from:to]) {
		hidden := m.hideSecrets(data[from:to])
		data, to = slices.Concat(data[:from], hidden, data[to:]), from+len(hidden)
	}
	return m.Credentials.Hide(data, from, to, block)
}

func (m Masks) hideSecrets(data []byte) []byte {
	if !m.Secrets.InBytes(data) {
		return data
	}
	return []byte(m.Secrets.Hide(string(data)))
}

// MayBeInMask reports whether masking can put literal in a text that lacked it.
func MayBeInMask(literal string) bool {
	return strings.ContainsAny(literal, "[]") || strings.Contains(mask.Text, literal) //nolint:gocritic // The constant is what is searched.
}
