package wire

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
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

// plainSchema converts a schema to the subset of OpenAPI that Gemini takes, and
// drops what that cannot express.
func plainSchema(original json.RawMessage) json.RawMessage {
	return plainSubschema(original, newInliner(parseSchema(original)), nil)
}

// plainSubschema converts one subschema, which was reached through the
// references in path.
func plainSubschema(value json.RawMessage, refs *inliner, path []string) json.RawMessage {
	s := parseSchema(value)
	path = refs.inline(s, path)
	s.fillFrom(schema{"anyOf": s["oneOf"]})
	if types := s.types(); len(types) > 0 {
		// Only one type is allowed, so take the first that is not null.
		i := slices.IndexFunc(types, func(t string) bool { return t != "null" })
		s["type"] = marshal(types[max(i, 0)])
	}
	s.keepEnumToStrings()
	maps.DeleteFunc(s, func(keyword string, _ json.RawMessage) bool { return !plainKeyword(keyword) })

	if s["items"] != nil || string(s["type"]) == `"array"` {
		s["items"] = plainSubschema(s["items"], refs, path)
	}
	var properties map[string]json.RawMessage
	if json.Unmarshal(s["properties"], &properties) == nil {
		// Sorting makes inlining stop at the same place in every request.
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			properties[name] = plainSubschema(properties[name], refs, path)
		}
		s["properties"] = marshal(properties)
	}
	var choices []json.RawMessage
	if json.Unmarshal(s["anyOf"], &choices) == nil {
		for i, choice := range choices {
			choices[i] = plainSubschema(choice, refs, path)
		}
		s["anyOf"] = marshal(choices)
	}
	return marshal(s)
}

// keepEnumToStrings turns a const into an enum of one. Gemini takes only enums
// of strings, so any other enum moves into the description.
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
		s["description"] = marshal(strings.TrimSpace(description + " One of: " + string(marshal(values))))
	case len(values) > 0:
		s["enum"], s["type"] = marshal(values), marshal("string")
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

// Inlining has limits, because a few references can expand to any size.
const (
	maxRefDepth     = 8
	maxInlinedBytes = 32 << 10
)

// An inliner replaces one schema's local references with what they point to.
type inliner struct {
	found   map[string]schema // by reference
	inlined int               // bytes
}

func newInliner(root schema) *inliner { return &inliner{found: map[string]schema{"#": root}} }

// inline merges into s the target of its $ref, or its allOf if that has one
// member. path lists the references that led to s, and is returned with those
// that were followed here. A reference that is circular, or past a limit, is
// replaced by its target's type alone.
func (in *inliner) inline(s schema, path []string) []string {
	for {
		var all []schema
		if json.Unmarshal(s["allOf"], &all) == nil && len(all) == 1 {
			delete(s, "allOf")
			s.fillFrom(all[0])
			continue
		}
		var ref string
		if json.Unmarshal(s["$ref"], &ref) != nil {
			return path
		}
		delete(s, "$ref")
		target := in.find(ref)
		if slices.Contains(path, ref) || len(path) == maxRefDepth || in.inlined+target.size() > maxInlinedBytes {
			s.fillFrom(schema{"type": target["type"]})
			return path
		}
		in.inlined += target.size()
		s.fillFrom(target)
		path = append(path, ref)
	}
}

// find follows a JSON pointer, and returns nothing for any other reference.
func (in *inliner) find(ref string) schema {
	slash := strings.LastIndexByte(ref, '/')
	if known, ok := in.found[ref]; ok || slash < 0 {
		return known
	}
	name, _ := url.PathUnescape(ref[slash+1:]) // a bad escape names nothing
	value := in.find(ref[:slash])[strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~")]
	members := parseSchema(value)
	var list []json.RawMessage
	_ = json.Unmarshal(value, &list) // only a list has members by number
	for i, item := range list {
		members[strconv.Itoa(i)] = item
	}
	in.found[ref] = members
	return members
}

func (s schema) size() (bytes int) {
	for keyword, value := range s {
		bytes += len(`"":,`) + len(keyword) + len(value)
	}
	return bytes
}
