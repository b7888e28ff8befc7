package wire

import (
	"bytes"
	"encoding/json"
	"slices"
)

// A schema holds a JSON Schema's keywords, by name.
type schema map[string]json.RawMessage

// parseSchema returns an empty schema for what is not an object.
func parseSchema(value json.RawMessage) (s schema) {
	if json.Unmarshal(value, &s) != nil || s == nil {
		return schema{}
	}
	return s
}

func (s schema) types() (names []string) {
	var name string
	if json.Unmarshal(s["type"], &name) == nil {
		return []string{name}
	}
	_ = json.Unmarshal(s["type"], &names) // it may have none
	return names
}

// fillFrom adds the keywords of other that s lacks.
func (s schema) fillFrom(other schema) {
	for keyword, value := range other {
		if s[keyword] == nil && value != nil {
			s[keyword] = value
		}
	}
}

// portableSchema applies the quirks to a schema, and gives it the top level
// that OpenAI and Anthropic insist on. A looser schema is safe here, because
// the gate checks calls against the original.
func portableSchema(value json.RawMessage, quirks Quirks) json.RawMessage {
	if quirks.Has(NoPatterns) {
		value = editSchemas(value, "pattern", func(s schema) { delete(s, "pattern") })
	}
	if quirks.Has(ArrayItems) {
		value = editSchemas(value, "array", addItems)
	}
	if quirks.Has(PlainSchemas) {
		value = plainSchema(value)
	}
	s := parseSchema(value)
	size := len(s)
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		delete(s, keyword)
	}
	if len(s) == size && string(s["type"]) == `"object"` && s["properties"] != nil {
		return value
	}
	s["type"] = marshal("object")
	s.fillFrom(schema{"properties": marshal(schema{})})
	return marshal(s)
}

func mentions(value json.RawMessage, word string) bool {
	return bytes.Contains(value, []byte(`"`+word+`"`))
}

func addItems(s schema) {
	if slices.Contains(s.types(), "array") {
		s.fillFrom(schema{"items": marshal(schema{})})
	}
}

// editSchemas applies edit, at any depth, to each schema that mentions word.
func editSchemas(value json.RawMessage, word string, edit func(schema)) json.RawMessage {
	if !mentions(value, word) {
		return value
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil {
		for i, item := range list {
			list[i] = editSchemas(item, word, edit)
		}
		return marshal(list)
	}
	var s schema
	if json.Unmarshal(value, &s) != nil {
		return value
	}
	edit(s)
	for keyword, member := range s {
		switch keyword {
		case "const", "enum", "default", "examples": // these hold data
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			named := parseSchema(member)
			for name, subschema := range named {
				named[name] = editSchemas(subschema, word, edit)
			}
			s[keyword] = marshal(named)
		default:
			s[keyword] = editSchemas(member, word, edit)
		}
	}
	return marshal(s)
}
