package tool

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// NewForeignSchema is [NewSchema] for a schema that another server wrote, and
// enforces itself. If the validator cannot take it whole, as with a lookahead
// or an older draft's keywords, calls are checked against the rest of it.
func NewForeignSchema(source string) *Schema {
	s := NewSchema(source)
	var root jsonObject
	if s.Err() == nil || json.Unmarshal(s.source, &root) != nil {
		return s
	}
	rest := checkable(root)
	if types, _ := rest["type"].([]any); rest["type"] == nil || slices.Contains(types, "object") {
		rest["type"] = "object"
	}
	s.rest, _ = Marshal(rest) // It was decoded from JSON.
	s.compiled = NewSchema(string(s.rest)).compiled
	return s
}

// checkable returns the keywords of a schema that the validator can take. The
// result accepts all that the schema does. That is why it lacks keywords such
// as "not" and "if", under which a looser subschema would refuse more.
func checkable(schema jsonObject) jsonObject {
	kept := jsonObject{}
	for keyword, value := range schema {
		switch keyword {
		case "properties", "$defs", "definitions":
			if members, ok := value.(jsonObject); ok {
				kept[keyword] = checkableMembers(members)
			}
		case "allOf", "anyOf":
			if list, _ := value.([]any); len(list) > 0 {
				kept[keyword] = checkableList(list)
			}
		case "oneOf": // A value may fit several of the looser choices.
			if list, _ := value.([]any); len(list) > 0 && schema["anyOf"] == nil {
				kept["anyOf"] = checkableList(list)
			}
		case "items":
			if schema["prefixItems"] == nil {
				kept[keyword] = checkablePart(value)
			}
		case "additionalProperties":
			if schema["patternProperties"] == nil {
				kept[keyword] = checkablePart(value)
			}
		case "$ref":
			if ref, _ := value.(string); keepsTarget(ref) {
				kept[keyword] = ref
			}
		case "type":
			if namesTypes(value) {
				kept[keyword] = value
			}
		case "$schema", "title", "description", "default", "format", "enum", "const", "required", "pattern",
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems":
			if compiles(jsonObject{keyword: value}) {
				kept[keyword] = value
			}
		}
	}
	return kept
}

// keepsTarget reports whether [checkable] leaves what ref points to in its place.
func keepsTarget(ref string) bool {
	steps := strings.Split(ref, "/")
	isMember := len(steps) == 3 && slices.Contains([]string{"properties", "$defs", "definitions"}, steps[1])
	return steps[0] == "#" && (len(steps) < 3 || isMember)
}

// checkablePart is [checkable] for a value in a subschema's place.
func checkablePart(value any) any {
	if _, ok := value.(bool); ok {
		return value
	}
	schema, _ := value.(jsonObject)
	return checkable(schema)
}

func checkableMembers(members jsonObject) jsonObject {
	kept := jsonObject{}
	for name, member := range members {
		kept[name] = checkablePart(member)
	}
	return kept
}

func checkableList(list []any) (kept []any) {
	for _, item := range list {
		kept = append(kept, checkablePart(item))
	}
	return kept
}

// namesTypes reports whether value is one of today's types, or a list of them.
func namesTypes(value any) bool {
	unknown := func(name any) bool {
		return !slices.Contains([]any{"object", "array", "string", "number", "integer", "boolean", "null"}, name)
	}
	if list, _ := value.([]any); len(list) > 0 {
		return !slices.ContainsFunc(list, unknown)
	}
	return !unknown(value)
}

func compiles(schema jsonObject) bool {
	var parsed jsonschema.Schema
	source, _ := json.Marshal(schema) // It was decoded from JSON.
	if json.Unmarshal(source, &parsed) != nil {
		return false
	}
	_, err := parsed.Resolve(nil)
	return err == nil
}
