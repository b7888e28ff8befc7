package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// notBlank is what \S means in JSON Schema. Go's \S knows only ASCII spaces.
const notBlank = `[^\s\v\p{Z}\x{FEFF}]`

// A Schema is the JSON Schema of a tool's arguments.
type Schema struct {
	source   json.RawMessage
	compiled func() (*compiled, error)
	// rest is the part of source that is checked, or nil if all of it is.
	rest json.RawMessage
}

// NewSchema wraps a schema's JSON. It is compiled on first use, which keeps
// that work out of start-up; call [Schema.Err] on one that came from outside.
func NewSchema(source string) *Schema {
	s := &Schema{source: json.RawMessage(source)}
	var compact bytes.Buffer
	if json.Compact(&compact, s.source) == nil { // otherwise Err will say why
		s.source = compact.Bytes()
	}
	s.compiled = sync.OnceValues(s.compile)
	return s
}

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

// MarshalJSON returns the schema as it was written, without white space.
func (s *Schema) MarshalJSON() ([]byte, error) { return s.source, nil }

// Checked returns the schema that calls are checked against. A model is given
// this one, since its provider may refuse what the validator refused.
func (s *Schema) Checked() json.RawMessage {
	if s.rest != nil {
		return s.rest
	}
	return s.source
}

// Err reports why the schema cannot be used, if it cannot.
func (s *Schema) Err() error {
	_, err := s.compiled()
	return err
}

// Declares reports whether the schema lists a top-level property.
func (s *Schema) Declares(property string) bool {
	resolved, err := s.compiled()
	return err == nil && resolved.declared[property]
}

// Overlooks reports whether the schema lists its top-level properties, and
// this is not one of them. A schema that is only partly understood may list
// them in the other part, so it overlooks all that it is not seen to declare.
func (s *Schema) Overlooks(property string) bool {
	resolved, err := s.compiled()
	return err != nil || (resolved.declared != nil || s.rest != nil) && !resolved.declared[property]
}

// jsonObject is the form in which the validator takes an instance.
type jsonObject = map[string]any

func (s *Schema) compile() (*compiled, error) {
	var root jsonschema.Schema
	if err := json.Unmarshal(s.source, &root); err != nil {
		return nil, err
	}
	if root.Type != "object" {
		return nil, errors.New(`an input schema must have "type": "object"`)
	}
	// The validator refuses every instance of a dialect that it does not know.
	// The older ones agree with draft 7 on what tools use in practice.
	if strings.Contains(root.Schema, "/draft-0") {
		root.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		root.Schema = ""
	}
	for _, property := range root.Properties {
		if property != nil && property.Pattern == `\S` {
			property.Pattern = notBlank
		}
	}
	dropFractionalMultiples(&root)
	resolved, err := resolve(&root)
	if err != nil {
		return nil, fmt.Errorf("compile schema: %w", err)
	}
	return resolved, nil
}

// dropFractionalMultiples removes each multipleOf that is not whole, leaving
// that check to the tool. The validator divides floats, and so finds that 19.99
// is no multiple of 0.01.
func dropFractionalMultiples(s *jsonschema.Schema) {
	if s.MultipleOf != nil && *s.MultipleOf != math.Trunc(*s.MultipleOf) {
		s.MultipleOf = nil
	}
	for _, child := range children(s) {
		// Under these keywords, a looser subschema could refuse more values.
		if child.keyword != "not" && child.keyword != "if" && child.keyword != "oneOf" {
			dropFractionalMultiples(child.Schema)
		}
	}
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

// A compiled schema can validate, and follow its own references.
type compiled struct {
	*jsonschema.Resolved
	refs     refIndex
	declared map[string]bool // the top-level properties, or nil if it lists none
}

// resolve compiles a schema. It refuses references that lead nowhere or in a
// circle, which the validator would accept and later crash on. A circle
// overflows the stack, and no program can recover from that.
func resolve(root *jsonschema.Schema) (*compiled, error) {
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	refs := refIndex{}
	finished := map[*jsonschema.Schema]bool{}
	for _, s := range refs.add(root, []string{""}) {
		if err := refs.check(s, finished); err != nil {
			return nil, err
		}
	}
	return &compiled{resolved, refs, refs.properties(root)}, nil
}

// A refIndex finds subschemas by the part of a reference after the "#". Where
// "$id" splits a schema into several documents, it has the match in each.
type refIndex map[string][]*jsonschema.Schema

// add indexes and returns s and every schema below it. pointers has the JSON
// pointer to s in each document that holds it.
func (r refIndex) add(s *jsonschema.Schema, pointers []string) []*jsonschema.Schema {
	document, anchor, _ := strings.Cut(s.ID, "#")
	if document != "" {
		pointers = append(pointers, "")
	}
	anchors := slices.DeleteFunc([]string{anchor, s.Anchor, s.DynamicAnchor}, func(name string) bool { return name == "" })
	for _, fragment := range slices.Concat(pointers, anchors) {
		r[fragment] = append(r[fragment], s)
	}
	all := []*jsonschema.Schema{s}
	for _, child := range children(s) {
		var below []string
		for _, pointer := range pointers {
			below = append(below, pointer+"/"+child.keyword+child.member)
		}
		all = append(all, r.add(child.Schema, below)...)
	}
	return all
}

// targets returns the schemas that ref may point to.
func (r refIndex) targets(ref string) []*jsonschema.Schema {
	target, err := url.Parse(ref)
	if err != nil || ref == "" {
		return nil
	}
	return r[target.Fragment]
}

// check follows everything that applies to the same value as s does, and fails
// if that leads back to s. A schema is false in finished while it is followed.
func (r refIndex) check(s *jsonschema.Schema, finished map[*jsonschema.Schema]bool) error {
	done, seen := finished[s]
	if s == nil || done {
		return nil
	}
	if seen {
		return errors.New("it refers to itself without end")
	}
	finished[s] = false
	next := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else},
		slices.Collect(maps.Values(s.DependentSchemas)), slices.Collect(maps.Values(s.DependencySchemas)))
	for _, ref := range []string{s.Ref, s.DynamicRef} {
		if ref != "" && r.targets(ref) == nil {
			return fmt.Errorf("the reference %q leads nowhere", ref)
		}
		next = append(next, r.targets(ref)...)
	}
	for _, s := range next {
		if err := r.check(s, finished); err != nil {
			return err
		}
	}
	finished[s] = true
	return nil
}

// properties returns the names that root lists, itself or through its parts.
// It returns nil if none of them has a list.
func (r refIndex) properties(root *jsonschema.Schema) (names map[string]bool) {
	for _, s := range r.parts(root) {
		if names == nil && s.Properties != nil {
			names = map[string]bool{}
		}
		for name := range s.Properties {
			names[name] = true
		}
	}
	return names
}

// parts returns root and all the schemas that it is made of.
func (r refIndex) parts(root *jsonschema.Schema) (parts []*jsonschema.Schema) {
	seen := map[*jsonschema.Schema]bool{}
	for todo := []*jsonschema.Schema{root}; len(todo) > 0; todo = todo[1:] {
		if s := todo[0]; s != nil && !seen[s] {
			seen[s] = true
			parts = append(parts, s)
			todo = append(todo, s.Then, s.Else)
			todo = append(todo, slices.Concat(r.targets(s.Ref), s.AllOf, s.AnyOf, s.OneOf)...)
		}
	}
	return parts
}

// A child is a schema directly inside another.
type child struct {
	*jsonschema.Schema
	keyword string
	member  string // "/0" or "/name", if the keyword holds a list or an object
}

func children(s *jsonschema.Schema) (all []child) {
	for keyword, one := range map[string]*jsonschema.Schema{
		"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else, "contains": s.Contains, "contentSchema": s.ContentSchema,
		"items": s.Items, "additionalItems": s.AdditionalItems, "unevaluatedItems": s.UnevaluatedItems,
		"propertyNames": s.PropertyNames, "additionalProperties": s.AdditionalProperties, "unevaluatedProperties": s.UnevaluatedProperties,
	} {
		if one != nil {
			all = append(all, child{one, keyword, ""})
		}
	}
	for keyword, list := range map[string][]*jsonschema.Schema{
		"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf, "items": s.ItemsArray, "prefixItems": s.PrefixItems,
	} {
		for i, item := range list {
			all = append(all, child{item, keyword, "/" + strconv.Itoa(i)})
		}
	}
	for keyword, object := range map[string]map[string]*jsonschema.Schema{
		"properties": s.Properties, "patternProperties": s.PatternProperties, "$defs": s.Defs, "definitions": s.Definitions,
		"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, value := range object {
			all = append(all, child{value, keyword, "/" + strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")})
		}
	}
	return slices.DeleteFunc(all, func(c child) bool { return c.Schema == nil })
}
