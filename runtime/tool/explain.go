package tool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
)

// explain words a failed validation. The validator's own message quotes values.
func explain(root *compiled, fields jsonObject) ArgumentError {
	problem := explainer{root}.inside("", root.Schema(), fields)
	return ArgumentError(cmp.Or(problem, "together they do not fit the tool's input schema; "+fieldList(root.Schema())))
}

// An explainer looks for the innermost field that is wrong by itself. Its
// methods return "" if there is none.
type explainer struct{ root *compiled }

func (e explainer) inside(path string, s *jsonschema.Schema, value any) string {
	s = e.actual(s)
	switch value := value.(type) {
	case jsonObject:
		return e.object(strings.TrimPrefix(path+".", "."), s, value)
	case []any:
		if s.Items == nil {
			break
		}
		fits := e.test(s.Items)
		if i := slices.IndexFunc(value, func(item any) bool { return !fits(item) }); i >= 0 {
			return e.inside(path+"[]", s.Items, value[i])
		}
	}
	return ""
}

func (e explainer) object(prefix string, s *jsonschema.Schema, fields jsonObject) string {
	for _, name := range s.Required {
		if _, ok := fields[name]; !ok {
			return fmt.Sprintf("%q is required, and must be %s", prefix+name, describe(e.actual(s.Properties[name])))
		}
	}
	// Without the keywords that relate fields, each can be tried alone.
	fits := e.test(&jsonschema.Schema{Properties: s.Properties, PatternProperties: s.PatternProperties, AdditionalProperties: s.AdditionalProperties})
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch property, others := s.Properties[name], e.actual(s.AdditionalProperties); {
		case fits(jsonObject{name: fields[name]}):
		case property != nil:
			return cmp.Or(e.inside(prefix+name, property, fields[name]), fmt.Sprintf("%q must be %s", prefix+name, describe(e.actual(property))))
		case others != nil && others.Not == nil: // "false" is read as "not anything"
			return fieldName(prefix, name) + " must be " + describe(others)
		default:
			return fieldName(prefix, name) + " is not accepted; " + fieldList(s)
		}
	}
	return ""
}

// actual looks through a schema that is only a reference to another.
func (e explainer) actual(s *jsonschema.Schema) *jsonschema.Schema {
	for s != nil && s.Ref != "" && s.Properties == nil {
		s = e.root.targets(s.Ref)[0]
	}
	return s
}

// test compiles a part of the root beside what it may refer to. If that cannot
// be done, anything fits it.
func (e explainer) test(part *jsonschema.Schema) func(value any) bool {
	const slot = "\x00"
	root := e.root.Schema()
	rig := &jsonschema.Schema{Schema: root.Schema, Defs: root.Defs, Definitions: root.Definitions, Properties: subschemas{slot: part}}
	maps.Copy(rig.Properties, root.Properties)
	resolved, err := resolve(rig.CloneSchemas())
	return func(value any) bool { return err != nil || resolved.Validate(jsonObject{slot: value}) == nil }
}

// fieldName quotes a name that the caller chose, if it looks like a name.
func fieldName(prefix, name string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	if len(name) > 40 || strings.ContainsFunc(name, odd) {
		return "a field"
	}
	return fmt.Sprintf("%q", prefix+name)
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
		bound("a multiple of %v", s.MultipleOf),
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
