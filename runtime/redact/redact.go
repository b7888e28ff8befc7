// Package redact keeps the token and provider keys out of text.
package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/runtime/internal/mask"
)

// Local servers take placeholder keys such as "x" or "ollama". Masking those
// would mangle ordinary text and hide nothing.
const minSecretLength = 8

// Secrets is a set of strings to hide. The zero value hides nothing.
type Secrets struct {
	spellings []string
}

// New hides each secret as it is, and as JSON and Go would quote it.
func New(secrets ...string) Secrets {
	var spellings []string
	for _, secret := range secrets {
		if len(secret) < minSecretLength {
			continue
		}
		inJSON, _ := json.Marshal(secret) // a string always marshals
		inGo := strconv.Quote(secret)
		spellings = append(spellings, secret, string(inJSON[1:len(inJSON)-1]), inGo[1:len(inGo)-1])
	}
	// Longest first, in case one secret contains another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return Secrets{spellings: slices.Compact(spellings)}
}

// Hide returns text with every secret masked.
func (s Secrets) Hide(text string) string {
	for _, spelling := range s.spellings {
		text = strings.ReplaceAll(text, spelling, mask.Text)
	}
	return text
}

// In reports whether text holds a secret.
func (s Secrets) In(text string) bool {
	return slices.ContainsFunc(s.spellings, func(spelling string) bool { return strings.Contains(text, spelling) })
}

// InBytes is [Secrets.In] for data that is too large to copy.
func (s Secrets) InBytes(data []byte) bool {
	return slices.ContainsFunc(s.spellings, func(spelling string) bool { return bytes.Contains(data, []byte(spelling)) })
}

// InJSON is [Secrets.In] for JSON text, whatever escapes it is written with.
func (s Secrets) InJSON(data []byte) bool {
	if s.InBytes(data) {
		return true
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	for {
		token, err := dec.Token()
		if text, _ := token.(string); err != nil || s.In(text) {
			return err == nil
		}
	}
}
