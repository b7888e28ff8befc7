package tool

import "encoding/json"

// An ArgumentError names the field that does not fit a schema, and what it
// must be. It never holds the field's value.
type ArgumentError string

func (e ArgumentError) Error() string { return "invalid arguments: " + string(e) }

// Validate returns an [ArgumentError] if arguments do not fit the schema.
func (s *Schema) Validate(arguments json.RawMessage) error {
	resolved, err := s.compiled()
	if err != nil {
		return err
	}
	var fields jsonObject
	if err := json.Unmarshal(arguments, &fields); err != nil || fields == nil {
		return ArgumentError("they must be a JSON object, with numbers in range")
	}
	if resolved.Validate(fields) == nil {
		return nil
	}
	return explain(resolved, fields)
}

// jsonObject is the form in which the validator takes an instance.
type jsonObject = map[string]any
