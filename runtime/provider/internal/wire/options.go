package wire

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Options are the fields of a body that the owner may set. A null one is not sent.
type Options map[string]json.RawMessage

// Default sets a field, unless the owner has set or removed it.
func (o Options) Default(name string, value any) {
	if _, ok := o[name]; !ok {
		o[name] = raw(value)
	}
}

// merge encodes the options and the fields of the struct fixed as one object.
// It splices them, so that a long conversation is encoded only once.
func (o Options) merge(fixed any) ([]byte, error) {
	var body bytes.Buffer
	opening := byte('{')
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if string(o[name]) == "null" {
			continue
		}
		body.WriteByte(opening)
		body.Write(raw(name))
		body.WriteByte(':')
		if err := json.Compact(&body, o[name]); err != nil {
			return nil, err
		}
		opening = ','
	}
	seam := body.Len()
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fixed); err != nil {
		return nil, err
	}
	body.Bytes()[seam] = opening
	return body.Bytes(), nil
}
