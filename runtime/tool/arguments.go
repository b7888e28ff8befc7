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

// explain says why fields do not fit a schema. The validator's own message
// cannot be used, because it quotes the values.
func explain(root *compiled, fields jsonObject) ArgumentError {
	problem := explainer{root}.inValue("", root.Schema(), fields)
	return ArgumentError(cmp.Or(problem, "together they do not fit the tool's input schema; "+fieldList(root.Schema())))
}

// An explainer validates a value piece by piece, to find the innermost field
// that is wrong by itself. Its methods return "" if there is none.
type explainer struct{ root *compiled }

func (e explainer) inValue(path string, s *jsonschema.Schema, value any) string {
	s = e.dereference(s)
	switch value := value.(type) {
	case jsonObject:
		return e.inObject(strings.TrimPrefix(path+".", "."), s, value)
	case []any:
		if s.Items == nil {
			break
		}
		fits := e.validator(s.Items)
		if i := slices.IndexFunc(value, func(item any) bool { return !fits(item) }); i >= 0 {
			return e.inValue(path+"[]", s.Items, value[i])
		}
	}
	return ""
}

func (e explainer) inObject(prefix string, s *jsonschema.Schema, fields jsonObject) string {
	for _, name := range s.Required {
		if _, ok := fields[name]; !ok {
			return fmt.Sprintf("%q is required, and must be %s", prefix+name, describe(e.dereference(s.Properties[name])))
		}
	}
	// Leaving out the keywords that relate fields to each other lets each field
	// be validated alone.
	fits := e.validator(&jsonschema.Schema{Properties: s.Properties, PatternProperties: s.PatternProperties, AdditionalProperties: s.AdditionalProperties})
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fits(jsonObject{name: fields[name]}) {
			continue
		}
		switch property, others := s.Properties[name], e.dereference(s.AdditionalProperties); {
		case property != nil:
			return cmp.Or(e.inValue(prefix+name, property, fields[name]), fmt.Sprintf("%q must be %s", prefix+name, describe(e.dereference(property))))
		case others != nil && others.Not == nil: // the library stores false as {"not": {}}
			return fieldName(prefix, name) + " must be " + describe(others)
		default:
			return fieldName(prefix, name) + " is not accepted; " + fieldList(s)
		}
	}
	return ""
}

// dereference follows s for as long as it is only a reference to another
// schema.
func (e explainer) dereference(s *jsonschema.Schema) *jsonschema.Schema {
	for s != nil && s.Ref != "" && s.Properties == nil {
		s = e.root.refs.targets(s.Ref)[0]
	}
	return s
}

// validator returns a function that reports whether a value fits one part of
// the root schema. The part is compiled as a property of a wrapper that has the
// root's definitions, so that its references still work. If that fails, every
// value fits.
func (e explainer) validator(part *jsonschema.Schema) func(value any) bool {
	const unusedName = "\x00"
	root := e.root.Schema()
	wrapper := &jsonschema.Schema{Schema: root.Schema, Defs: root.Defs, Definitions: root.Definitions, Properties: map[string]*jsonschema.Schema{unusedName: part}}
	maps.Copy(wrapper.Properties, root.Properties)
	resolved, err := resolve(wrapper.CloneSchemas())
	return func(value any) bool { return err != nil || resolved.Validate(jsonObject{unusedName: value}) == nil }
}

// fieldName quotes a name that the caller chose. One that does not look like a
// name may be a path or a secret, so it is not repeated.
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
	phrases := slices.Concat(
		bound("at least %v", s.Minimum), bound("at most %v", s.Maximum),
		bound("more than %v", s.ExclusiveMinimum), bound("less than %v", s.ExclusiveMaximum),
		bound("a multiple of %v", s.MultipleOf),
		bound("of length %v or more", s.MinLength), bound("of length %v or less", s.MaxLength),
		bound("with %v or more items", s.MinItems), bound("with %v or fewer items", s.MaxItems),
	)
	switch s.Pattern {
	case "":
	case `\S`, notBlank:
		phrases = append(phrases, "not blank")
	default:
		phrases = append(phrases, "matching "+s.Pattern)
	}
	if len(s.Required) > 0 {
		phrases = append(phrases, "with "+strings.Join(s.Required, " and "))
	}
	if s.Items != nil {
		phrases = append(phrases, "each item "+describe(s.Items))
	}
	return phrases
}

// bound returns the phrase for a limit, or nothing if the limit is not set.
func bound[N int | float64](format string, limit *N) []string {
	if limit == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, *limit)}
}

// Repair corrects the slips in arguments that have only one meaning:
//
//   - an object, a list, a number or a boolean that is sent as a string;
//   - one string in place of a list of strings;
//   - null or "" for an optional field, which is then left out.
//
// It changes only values that the schema refuses, and only into ones that it
// accepts. Whatever else is wrong is left for [Schema.Validate] to report. It
// changes nothing if part of the schema is unchecked, as that would be a guess.
func (s *Schema) Repair(arguments json.RawMessage) json.RawMessage {
	root, err := s.compiled()
	if err != nil || s.rest != nil || s.Validate(arguments) == nil {
		return arguments
	}
	var text string
	if json.Unmarshal(arguments, &text) == nil && strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text)) {
		arguments = json.RawMessage(text)
	}
	r := repairer{root: root, validators: map[*jsonschema.Schema]func(any) bool{}}
	return r.contents(root.Schema(), arguments)
}

type repairer struct {
	root       *compiled
	validators map[*jsonschema.Schema]func(any) bool
}

func (r repairer) fits(s *jsonschema.Schema, value json.RawMessage) bool {
	if r.validators[s] == nil {
		r.validators[s] = explainer{r.root}.validator(s)
	}
	var decoded any
	return json.Unmarshal(value, &decoded) == nil && r.validators[s](decoded)
}

func (r repairer) value(s *jsonschema.Schema, value json.RawMessage) json.RawMessage {
	if r.fits(s, value) {
		return value
	}
	var text string
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return r.contents(s, value)
	}
	inner, isJSON := spelledIn(text)
	if isJSON {
		if inner = r.contents(s, inner); r.fits(s, inner) {
			return inner
		}
	}
	// Text that was meant as a list, and is a bad one, is not an item.
	meantAsList := isJSON && inner[0] == '[' || strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `['`)
	if list := json.RawMessage("[" + string(value) + "]"); !meantAsList && r.fits(s, list) {
		return list
	}
	return value
}

// spelledIn returns the object, list, number or boolean that text spells.
func spelledIn(text string) (value json.RawMessage, ok bool) {
	text = strings.TrimSpace(text)
	if text == "True" || text == "False" {
		text = strings.ToLower(text)
	}
	return json.RawMessage(text), json.Valid([]byte(text)) && text != "null" && text[0] != '"'
}

// contents repairs an object's fields or a list's items.
func (r repairer) contents(s *jsonschema.Schema, value json.RawMessage) json.RawMessage {
	var (
		fields   map[string]json.RawMessage
		items    []json.RawMessage
		repaired any
	)
	parts := r.root.refs.parts(s)
	switch {
	case json.Unmarshal(value, &fields) == nil && fields != nil:
		r.fields(parts, fields)
		repaired = fields
	case json.Unmarshal(value, &items) == nil && items != nil:
		if item := only(parts, func(s *jsonschema.Schema) *jsonschema.Schema { return s.Items }); item != nil {
			for i := range items {
				items[i] = r.value(item, items[i])
			}
		}
		repaired = items
	default:
		return value
	}
	encoded, _ := Marshal(repaired) // It holds only valid JSON.
	return encoded
}

func (r repairer) fields(parts []*jsonschema.Schema, fields map[string]json.RawMessage) {
	for name, value := range fields {
		field := only(parts, func(s *jsonschema.Schema) *jsonschema.Schema { return s.Properties[name] })
		required := slices.ContainsFunc(parts, func(s *jsonschema.Schema) bool { return slices.Contains(s.Required, name) })
		switch blank := string(value) == "null" || string(value) == `""`; {
		case field == nil:
		case !blank:
			fields[name] = r.value(field, value)
		case !required && !r.fits(field, value):
			delete(fields, name)
		}
	}
}

// only returns the one subschema that pick finds among the parts. With none or
// several it returns nil, since to choose would be to guess.
func only(parts []*jsonschema.Schema, pick func(*jsonschema.Schema) *jsonschema.Schema) (found *jsonschema.Schema) {
	for _, part := range parts {
		if s := pick(part); s != nil && found != nil {
			return nil
		} else if s != nil {
			found = s
		}
	}
	return found
}
