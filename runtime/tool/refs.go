package tool

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A compiled schema can validate, and follow its own references.
type compiled struct {
	*jsonschema.Resolved
	refs
	declared map[string]bool // the top-level properties; nil if it has no list
}

// resolve compiles a schema, unless a reference in it would crash the
// validator: one that leads nowhere, or round in a circle without descending
// into the value. The second overflows the stack, which nothing can recover.
func resolve(root *jsonschema.Schema) (*compiled, error) {
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	r := refs{byFragment: make(map[string][]*jsonschema.Schema), ends: make(map[*jsonschema.Schema]bool)}
	r.index(root, []string{""})
	for _, s := range r.all {
		if err := r.follow(s); err != nil {
			return nil, err
		}
	}
	return &compiled{resolved, r, r.properties(root)}, nil
}

// refs goes by a reference's fragment alone. Where "$id" splits a schema into
// several documents, it follows the reference into each.
type refs struct {
	all        []*jsonschema.Schema
	byFragment map[string][]*jsonschema.Schema
	ends       map[*jsonschema.Schema]bool // false while being followed
}

// index records s, given its JSON pointer in each document that holds it.
func (r *refs) index(s *jsonschema.Schema, pointers []string) {
	document, anchor, _ := strings.Cut(s.ID, "#")
	if document != "" {
		pointers = append(pointers, "")
	}
	anchors := slices.DeleteFunc([]string{anchor, s.Anchor, s.DynamicAnchor}, func(name string) bool { return name == "" })
	for _, fragment := range slices.Concat(pointers, anchors) {
		r.byFragment[fragment] = append(r.byFragment[fragment], s)
	}
	r.all = append(r.all, s)

	for step, child := range children(s) {
		below := make([]string, len(pointers))
		for i, pointer := range pointers {
			below[i] = pointer + step
		}
		r.index(child, below)
	}
}

func (r *refs) follow(s *jsonschema.Schema) error {
	if ends, seen := r.ends[s]; ends {
		return nil
	} else if seen {
		return errors.New("it refers to itself without end")
	}
	r.ends[s] = false
	next := slices.Collect(maps.Values(forSameValue(s)))
	for _, ref := range []string{s.Ref, s.DynamicRef} {
		if ref != "" && r.targets(ref) == nil {
			return fmt.Errorf("the reference %q leads nowhere", ref)
		}
		next = append(next, r.targets(ref)...)
	}
	for _, s := range next {
		if err := r.follow(s); err != nil {
			return err
		}
	}
	r.ends[s] = true
	return nil
}

func (r *refs) targets(ref string) []*jsonschema.Schema {
	target, err := url.Parse(ref)
	if err != nil || ref == "" {
		return nil
	}
	return r.byFragment[target.Fragment]
}

// properties names those that s lists, itself or through the schemas that it
// is made of. It is nil if none of them has a list.
func (r *refs) properties(s *jsonschema.Schema) (names map[string]bool) {
	seen := map[*jsonschema.Schema]bool{nil: true}
	for todo := []*jsonschema.Schema{s}; len(todo) > 0; {
		if s, todo = todo[0], todo[1:]; seen[s] {
			continue
		}
		seen[s] = true
		if names == nil && s.Properties != nil {
			names = map[string]bool{}
		}
		for name := range s.Properties {
			names[name] = true
		}
		todo = append(todo, slices.Concat(r.targets(s.Ref), s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Then, s.Else})...)
	}
	return names
}

// subschemas are keyed by their JSON pointers from their parent.
type subschemas map[string]*jsonschema.Schema

func children(s *jsonschema.Schema) subschemas {
	all := forSameValue(s)
	maps.Copy(all, forOtherValues(s))
	return all
}

func forSameValue(s *jsonschema.Schema) subschemas {
	return subschemas{"/not": s.Not, "/if": s.If, "/then": s.Then, "/else": s.Else}.with(
		map[string][]*jsonschema.Schema{"/allOf/": s.AllOf, "/anyOf/": s.AnyOf, "/oneOf/": s.OneOf},
		map[string]subschemas{"/dependentSchemas/": s.DependentSchemas, "/dependencies/": s.DependencySchemas},
	)
}

func forOtherValues(s *jsonschema.Schema) subschemas {
	return subschemas{
		"/items": s.Items, "/additionalItems": s.AdditionalItems, "/unevaluatedItems": s.UnevaluatedItems,
		"/additionalProperties": s.AdditionalProperties, "/unevaluatedProperties": s.UnevaluatedProperties,
		"/propertyNames": s.PropertyNames, "/contains": s.Contains, "/contentSchema": s.ContentSchema,
	}.with(
		map[string][]*jsonschema.Schema{"/items/": s.ItemsArray, "/prefixItems/": s.PrefixItems},
		map[string]subschemas{"/properties/": s.Properties, "/patternProperties/": s.PatternProperties, "/$defs/": s.Defs, "/definitions/": s.Definitions},
	)
}

// with adds the members of lists and of objects, and drops what is absent.
func (all subschemas) with(lists map[string][]*jsonschema.Schema, objects map[string]subschemas) subschemas {
	for prefix, list := range lists {
		for i, s := range list {
			all[prefix+strconv.Itoa(i)] = s
		}
	}
	for prefix, object := range objects {
		for name, s := range object {
			all[prefix+strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")] = s
		}
	}
	maps.DeleteFunc(all, func(_ string, s *jsonschema.Schema) bool { return s == nil })
	return all
}
