package tool

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestValidateNamesTheFieldAndNeverItsValue(t *testing.T) {
	schema := NewSchema(`{"type":"object","required":["query"],"additionalProperties":false,
		"$defs":{"id":{"type":"integer"}},
		"not":{"required":["limit","mode"]},
		"properties":{
			"query":{"type":"string","minLength":1,"pattern":"\\S"},
			"limit":{"type":"integer","minimum":1,"maximum":50},
			"mode":{"enum":["fast","full"]},
			"tags":{"type":"array","maxItems":2,"items":{"type":["string","null"],"maxLength":3}},
			"id":{"$ref":"#/$defs/id"}}}`)
	const fields = "the fields are id, limit, mode, query, tags"
	for arguments, want := range map[string]string{
		`{"query":"q","limit":3}`:               "",
		`{}`:                                    `"query" is required, and must be a string, of length 1 or more, not blank`,
		`{"query":" "}`:                         `"query" must be a string, of length 1 or more, not blank`,
		`{"query":"\u000b\u00a0\u3000\ufeff"}`:  `"query" must be a string, of length 1 or more, not blank`,
		`{"query":"\u3000咖"}`:                   "",
		`{"query":"q","limit":"private"}`:       `"limit" must be an integer, at least 1, at most 50`,
		`{"query":"q","mode":"private"}`:        `"mode" must be one of ["fast","full"]`,
		`{"query":"q","tags":["private"]}`:      `"tags" must be an array, with 2 or fewer items, each item a string or null, of length 3 or less`,
		`{"query":"q","id":"private"}`:          `"id" must be an integer`,
		`{"query":"q","Limit":"private"}`:       `"Limit" is not accepted; ` + fields,
		`{"query":"q","/home/private":1}`:       `a field is not accepted; ` + fields,
		`{"query":"q","limit":1,"mode":"fast"}`: "together they do not fit the tool's input schema; " + fields,
		`{"query":"q","limit":1e999}`:           "they must be a JSON object, with numbers in range",
		`["private"]`:                           "they must be a JSON object, with numbers in range",
	} {
		err := schema.Validate(json.RawMessage(arguments))
		if got, _ := errors.AsType[ArgumentError](err); string(got) != want || (err == nil) != (want == "") {
			t.Errorf("%s: got %v, want %s", arguments, err, want)
		}
	}
}

func TestValidateNamesAFieldInsideAnother(t *testing.T) {
	schema := NewSchema(`{"type":"object","$defs":{"id":{"type":"integer"},"page":{"properties":{"size":{"type":"integer"}}}},"properties":{
		"page":{"$ref":"#/$defs/page"},
		"env":{"type":"object","additionalProperties":{"type":"string"}},
		"pair":{"properties":{"a":{"$ref":"#/properties/even"},"even":{"type":"string"}}},
		"odd":{"not":{"multipleOf":0.5}},
		"options":{"type":"object","required":["depth"],"additionalProperties":false,"properties":{
			"depth":{"type":"integer"},
			"id":{"$ref":"#/$defs/id"}}},
		"edits":{"type":"array","maxItems":2,"items":{"type":"object","properties":{"old":{"type":"string"}}}},
		"price":{"type":"number","multipleOf":0.01},
		"even":{"type":"integer","multipleOf":2}}}`)
	for arguments, want := range map[string]string{
		`{"options":"private"}`:               `"options" must be an object, with depth`,
		`{"options":{}}`:                      `"options.depth" is required, and must be an integer`,
		`{"options":{"depth":"private"}}`:     `"options.depth" must be an integer`,
		`{"options":{"depth":1,"id":"x"}}`:    `"options.id" must be an integer`,
		`{"options":{"depth":1,"deep":true}}`: `"options.deep" is not accepted; the fields are depth, id`,
		`{"edits":[{},{"old":1}]}`:            `"edits[].old" must be a string`,
		`{"edits":[{},{},{}]}`:                `"edits" must be an array, with 2 or fewer items, each item an object`,
		`{"even":3}`:                          `"even" must be an integer, a multiple of 2`,
		`{"page":{"size":"private"}}`:         `"page.size" must be an integer`,
		`{"env":{"FOO":1}}`:                   `"env.FOO" must be a string`,
		`{"pair":{"a":2,"even":2}}`:           `"pair.even" must be a string`,
		`{"price":19.99,"even":4,"odd":0.3}`:  "",
	} {
		err := schema.Validate(json.RawMessage(arguments))
		if got, _ := errors.AsType[ArgumentError](err); string(got) != want || (err == nil) != (want == "") {
			t.Errorf("%s: got %v, want %s", arguments, err, want)
		}
	}
}

func TestWhatASchemaSaysOfAProperty(t *testing.T) {
	const declared, overlooked, unsaid = "declared", "overlooked", "unsaid"
	for keywords, want := range map[string]string{
		`"properties":{"path":{}}`:                                                declared,
		`"properties":{"text":{}},"allOf":[{"properties":{"path":{}}}]`:           declared,
		`"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[{"properties":{"path":{}}}]}}`: declared,
		`"properties":{}`: overlooked,
		`"properties":{"text":{"properties":{"path":{}}}}`:              overlooked,
		`"properties":{"text":{}},"not":{"properties":{"path":{}}}`:     overlooked,
		`"$ref":"#/$defs/a","$defs":{"a":{"properties":{"target":{}}}}`: overlooked,
		`"title":"anything"`: unsaid,
	} {
		schema := NewSchema(`{"type":"object",` + keywords + `}`)
		if schema.Err() != nil || schema.Declares("path") != (want == declared) || schema.Overlooks("path") != (want == overlooked) {
			t.Errorf("%s: want it %s; %v", keywords, want, schema.Err())
		}
	}
}

func TestSchemasThatCannotBeUsed(t *testing.T) {
	const loop = "refers to itself"
	for keywords, want := range map[string]string{
		`"properties":`:                        "invalid character",
		`"type":"array"`:                       `must have "type": "object"`,
		`"properties":{"a":{"pattern":"(?="}}`: "compile schema",
		`"$ref":"#/$defs/missing"`:             "compile schema",
		`"$ref":"#/not"`:                       "compile schema",

		`"$ref":"#"`:                                                                            loop,
		`"$REF":"#"`:                                                                            loop,
		`"allOf":[{"anyOf":[{"$ref":"#"}]}]`:                                                    loop,
		`"if":true,"then":{"not":{"$ref":"#"}}`:                                                 loop,
		`"dependentSchemas":{"a":{"$ref":"#"}}`:                                                 loop,
		`"$anchor":"a","oneOf":[{"$ref":"#a"}]`:                                                 loop,
		`"$dynamicAnchor":"a","$dynamicRef":"#a"`:                                               loop,
		`"$id":"urn:example:a","$ref":"urn:example:a"`:                                          loop,
		`"properties":{"a/b c":{"$ref":"#/properties/a~1b%20c"}}`:                               loop,
		`"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"$ref":"#/$defs/a"}}`:                           loop,
		`"properties":{"a":{"$id":"urn:example:a","not":{"$ref":"#/not"}}}`:                     loop,
		`"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":{"$ref":"#"}}`: loop,
		`"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"a":{"$id":"#a","not":{"$ref":"#a"}}}`: loop,
	} {
		schema := NewSchema(`{"type":"object",` + keywords + `}`)
		if err := schema.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keywords, err, want)
		} else if schema.Validate(json.RawMessage(`{"a":1}`)) == nil || schema.Declares("a") {
			t.Errorf("%s: it is used all the same", keywords)
		}
	}
}

func TestSchemasOfTreesAndOtherDialects(t *testing.T) {
	for _, keywords := range []string{
		`"properties":{"a":{"$ref":"#"}}`,
		`"properties":{"a":{"allOf":[{"$ref":"#"},{"$ref":"#"}]}}`,
		`"properties":{"a":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"object","additionalProperties":{"$ref":"#/$defs/n"}}}`,
		`"properties":{"a":{"$ref":"#/anyOf/0"}},"anyOf":[{"type":"object","properties":{"a":{"$ref":"#"}}}]`,
		`"properties":{"a":{"$ref":"#/not/not"}},"not":{"not":{"type":"object","properties":{"a":{"$ref":"#"}}}}`,
		`"properties":{"a":{"$ref":"#"},"not":{"$ref":"#"},"$ref":{"default":{"$ref":"#/nowhere"}}}`,
		`"properties":{"a":{"$ref":"urn:example:a"}},"$id":"urn:example:a"`,
		`"properties":{"a":{"$ref":"#"}},"$schema":"http://json-schema.org/draft-04/schema#"`,
		`"properties":{"a":{"$ref":"#"}},"$schema":"https://json-schema.org/draft/2019-09/schema"`,
	} {
		schema := NewSchema(`{"type":"object",` + keywords + `}`)
		if err := schema.Validate(json.RawMessage(`{"a":{"a":{}}}`)); err != nil || !schema.Declares("a") {
			t.Errorf("%s: %v", keywords, err)
		}
		if _, ok := errors.AsType[ArgumentError](schema.Validate(json.RawMessage(`{"a":{"a":1}}`))); !ok {
			t.Errorf("%s: a number passed for an object", keywords)
		}
	}
}

func TestExplainingSurvivesAReferenceToAnotherKeyword(t *testing.T) {
	schema := NewSchema(`{"type":"object","if":{"type":"object"},"properties":{"a":{"$ref":"#/if"}}}`)
	if _, ok := errors.AsType[ArgumentError](schema.Validate(json.RawMessage(`{"a":1}`))); !ok {
		t.Error("a number passed for an object")
	}
}
