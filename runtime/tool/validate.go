package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
)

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
	// The validator's own message quotes values, so work out one that does not.
	return explain(resolved.Schema(), fields)
}

// jsonObject is the form in which the validator takes an instance.
type jsonObject = map[string]any

func explain(root *jsonschema.Schema, fields jsonObject) ArgumentError {
	for _, name := range root.Required {
		if _, ok := fields[name]; !ok {
			return ArgumentError(fmt.Sprintf("%q is required, and must be %s", name, describe(root.Properties[name])))
		}
	}
	// Without the keywords that relate fields, each can be tried alone.
	perField := (&jsonschema.Schema{
		Schema: root.Schema, Defs: root.Defs, Definitions: root.Definitions,
		Properties: root.Properties, PatternProperties: root.PatternProperties,
		AdditionalProperties: root.AdditionalProperties,
	}).CloneSchemas()
	if resolved, err := resolve(perField); err == nil {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if resolved.Validate(jsonObject{name: fields[name]}) == nil {
				continue
			}
			if property := root.Properties[name]; property != nil {
				return ArgumentError(fmt.Sprintf("%q must be %s", name, describe(property)))
			}
			return ArgumentError(fieldName(name) + " is not accepted; " + fieldList(root))
		}
	}
	return ArgumentError("together they do not fit the tool's input schema; " + fieldList(root))
}

// fieldName quotes a name that the caller chose, if it looks like a name.
func fieldName(name string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	if len(name) > 40 || strings.ContainsFunc(name, odd) {
		return "a field"
	}
	return fmt.Sprintf("%q", name)
}

func fieldList(s *jsonschema.Schema) string {
	if len(s.Properties) == 0 {
		return "the schema names no fields"
	}
	return "the fields are " + strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ")
}

// describe says in words what a schema asks for.
func describe(s *jsonschema.Schema) string {
	if s == nil {
		return "present"
	}
	if len(s.Enum) > 0 {
		choices, _ := json.Marshal(s.Enum) // they were decoded from JSON
		return "one of " + string(choices)
	}
	kind := strings.Join(s.Types, " or ") + s.Type
	if kind == "" {
		return "as the tool's input schema says"
	}
	article := "a "
	if strings.ContainsRune("aeiou", rune(kind[0])) {
		article = "an "
	}
	return strings.Join(append([]string{article + kind}, constraints(s)...), ", ")
}

func constraints(s *jsonschema.Schema) []string {
	says := slices.Concat(
		bound("at least %v", s.Minimum), bound("at most %v", s.Maximum),
		bound("more than %v", s.ExclusiveMinimum), bound("less than %v", s.ExclusiveMaximum),
		bound("of length %v or more", s.MinLength), bound("of length %v or less", s.MaxLength),
		bound("with %v or more items", s.MinItems), bound("with %v or fewer items", s.MaxItems),
	)
	switch s.Pattern {
	case "":
	case `\S`, notBlank:
		says = append(says, "not blank")
	default:
		says = append(says, "matching "+s.Pattern)
	}
	if len(s.Required) > 0 {
		says = append(says, "with "+strings.Join(s.Required, " and "))
	}
	if s.Items != nil {
		says = append(says, "each item "+describe(s.Items))
	}
	return says
}

func bound[N int | float64](format string, limit *N) []string {
	if limit == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, *limit)}
}
