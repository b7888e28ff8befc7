package wire

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// A schema's keywords, by name.
type schema map[string]json.RawMessage

// portableSchema gives a schema the top level that OpenAI and Anthropic insist
// on. Nothing is let through by that: the gate checks calls against the original.
func portableSchema(original json.RawMessage, quirks Quirks) json.RawMessage {
	if quirks.Has(NoPatterns) {
		original = withoutPatterns(original)
	}
	unwanted := []string{"oneOf", "anyOf", "allOf", "not", "enum"}
	// Every request has every schema, and most can be passed without parsing.
	mentioned := func(keyword string) bool { return bytes.Contains(original, []byte(`"`+keyword+`"`)) }
	if bytes.HasPrefix(original, []byte(`{"type":"object","properties":`)) && !quirks.Has(PlainSchemas) && !slices.ContainsFunc(unwanted, mentioned) {
		return original
	}
	var s schema
	if json.Unmarshal(original, &s) != nil || s == nil {
		s = schema{}
	}
	size := len(s)
	for _, keyword := range unwanted {
		delete(s, keyword)
	}
	if len(s) == size && string(s["type"]) == `"object"` && s["properties"] != nil && !quirks.Has(PlainSchemas) {
		return original
	}
	s["type"] = raw("object")
	if s["properties"] == nil {
		s["properties"] = raw(schema{})
	}
	if quirks.Has(PlainSchemas) {
		return plainSchema(raw(s))
	}
	return raw(s)
}

// withoutPatterns drops the keyword at any depth. A property named "pattern"
// stays, since its value is not a string.
func withoutPatterns(value json.RawMessage) json.RawMessage {
	if !bytes.Contains(value, []byte(`"pattern"`)) {
		return value
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil {
		for i, item := range list {
			list[i] = withoutPatterns(item)
		}
		return raw(list)
	}
	var s schema
	if json.Unmarshal(value, &s) != nil {
		return value
	}
	if bytes.HasPrefix(s["pattern"], []byte(`"`)) {
		delete(s, "pattern")
	}
	for key, member := range s {
		s[key] = withoutPatterns(member)
	}
	return raw(s)
}

// plainSchema keeps to the subset of OpenAPI that Gemini takes.
func plainSchema(original json.RawMessage) json.RawMessage {
	var s schema
	if json.Unmarshal(original, &s) != nil || s == nil {
		return raw(schema{})
	}
	maps.DeleteFunc(s, func(keyword string, _ json.RawMessage) bool { return !plainKeyword(keyword) })
	var types []string
	if json.Unmarshal(s["type"], &types) == nil && len(types) > 0 {
		s["type"] = raw(types[max(0, slices.IndexFunc(types, func(t string) bool { return t != "null" }))])
	}
	if s["items"] != nil || string(s["type"]) == `"array"` {
		s["items"] = plainSchema(s["items"])
	}
	var properties map[string]json.RawMessage
	if json.Unmarshal(s["properties"], &properties) == nil {
		for name, property := range properties {
			properties[name] = plainSchema(property)
		}
		s["properties"] = raw(properties)
	}
	var choices []json.RawMessage
	if json.Unmarshal(s["anyOf"], &choices) == nil {
		for i, choice := range choices {
			choices[i] = plainSchema(choice)
		}
		s["anyOf"] = raw(choices)
	}
	return raw(s)
}

func plainKeyword(keyword string) bool {
	switch keyword {
	case "type", "description", "enum", "default", "nullable", "anyOf", "properties", "required",
		"items", "minItems", "maxItems", "minimum", "maximum", "minLength", "maxLength", "pattern":
		return true
	}
	return false
}
