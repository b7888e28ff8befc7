package tool

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
	"unicode/utf8"
)

const (
	// MaxText bounds a built-in tool's text, in bytes. The tool cuts it, and
	// says how to get the rest.
	MaxText = 40_000
	// MaxHostText is what every host passes on whole. The strictest cut a result
	// at about 40,000 bytes, their own framing included.
	MaxHostText = 36_000
	// MaxResult bounds an external tool's result and any image, in bytes.
	MaxResult = 4 << 20
)

// A Result is what a tool returns when it succeeds.
type Result []Block

// A Block is an image if it has a media type, and otherwise text.
type Block struct {
	Text      string
	Image     []byte
	MediaType string
}

// Oversized reports whether the result is past [MaxResult], or has more blocks
// than an external tool may return, however empty they are.
func (r Result) Oversized() bool {
	const maxBlocks = 100_000
	size := 0
	for _, block := range r {
		size += len(block.Text) + len(block.Image)
	}
	return size > MaxResult || len(r) > maxBlocks
}

// Texts returns the text of each block that is not an image.
func (r Result) Texts() (texts []string) {
	for _, block := range r {
		if block.MediaType == "" {
			texts = append(texts, block.Text)
		}
	}
	return texts
}

// Text returns a result of one text block.
func Text(text string) Result { return Result{{Text: text}} }

// JSON returns a result of one text block that holds v as compact JSON.
func JSON(v any) (Result, error) {
	encoded, err := Marshal(v)
	if err != nil {
		return nil, err
	}
	return Text(string(encoded)), nil
}

// Marshal is [json.Marshal] without the escapes for HTML, which would make
// code hard for a model to read.
func Marshal(v any) (json.RawMessage, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// A Timestamp is written in JSON as Unix seconds, always with a fraction.
type Timestamp time.Time

// MarshalJSON implements [json.Marshaler].
func (t Timestamp) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(time.Time(t).UnixMicro())/1e6, 'f', 6, 64), nil
}

// Clip returns at most the first n bytes of s, never splitting a character.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:max(n, 0)]
}
