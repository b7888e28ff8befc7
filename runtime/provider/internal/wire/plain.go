package wire

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// plainSchema says what it can of a schema in the subset of OpenAPI that
// Gemini takes.
func plainSchema(original json.RawMessage) json.RawMessage {
	return plain(original, newInliner(parseSchema(original)), nil)
}

// plain converts one subschema, which was reached through the references in path.
func plain(value json.RawMessage, refs *inliner, path []string) json.RawMessage {
	s := parseSchema(value)
	path = refs.inline(s, path)
	s.fillFrom(schema{"anyOf": s["oneOf"]})
	if types := s.types(); len(types) > 0 {
		s["type"] = raw(types[max(0, slices.IndexFunc(types, func(t string) bool { return t != "null" }))])
	}
	s.keepEnumToStrings()
	maps.DeleteFunc(s, func(keyword string, _ json.RawMessage) bool { return !plainKeyword(keyword) })

	if s["items"] != nil || string(s["type"]) == `"array"` {
		s["items"] = plain(s["items"], refs, path)
	}
	var properties map[string]json.RawMessage
	if json.Unmarshal(s["properties"], &properties) == nil {
		// In order, so that inlining stops at the same place in every request.
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			properties[name] = plain(properties[name], refs, path)
		}
		s["properties"] = raw(properties)
	}
	var choices []json.RawMessage
	if json.Unmarshal(s["anyOf"], &choices) == nil {
		for i, choice := range choices {
			choices[i] = plain(choice, refs, path)
		}
		s["anyOf"] = raw(choices)
	}
	return raw(s)
}

// keepEnumToStrings takes const for an enum of one, and moves an enum of
// anything but strings into the description.
func (s schema) keepEnumToStrings() {
	values := []json.RawMessage{s["const"]}
	if s["const"] == nil && json.Unmarshal(s["enum"], &values) != nil {
		return
	}
	delete(s, "enum")
	values = slices.DeleteFunc(values, func(v json.RawMessage) bool { return string(v) == "null" })
	switch {
	case slices.ContainsFunc(values, func(v json.RawMessage) bool { return v[0] != '"' }):
		var description string
		_ = json.Unmarshal(s["description"], &description) // it may have none
		s["description"] = raw(strings.TrimSpace(description + " One of: " + string(raw(values))))
	case len(values) > 0:
		s["enum"], s["type"] = raw(values), raw("string")
	}
}

func plainKeyword(keyword string) bool {
	switch keyword {
	case "type", "description", "enum", "default", "nullable", "anyOf", "properties", "required",
		"items", "minItems", "maxItems", "minimum", "maximum", "minLength", "maxLength", "pattern":
		return true
	}
	return false
}
