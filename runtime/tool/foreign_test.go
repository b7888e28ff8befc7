package tool

import (
	"encoding/json"
	"testing"
)

func TestForeignSchemasAreCheckedAsFarAsTheyCanBe(t *testing.T) {
	const lookahead = `{"type":"string","pattern":"^(?!x)"}`
	for _, tt := range []struct{ schema, accepted, refused string }{
		{`{}`, `{"a":1}`, `[]`},
		{`{"properties":{"a":{"type":"string"}},"required":["a"]}`, `{"a":"x"}`, `{}`},
		{`{"type":"object","properties":{"a":` + lookahead + `},"additionalProperties":false}`, `{"a":"x"}`, `{"b":"y"}`},
		{`{"type":"object","properties":{"a":` + lookahead + `,"b":{"pattern":"^y"}}}`, `{"b":"y"}`, `{"b":"z"}`},
		{`{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":` + lookahead + `}}`, `{"a":"y"}`, `{"a":1}`},
		{`{"type":"object","properties":{"a":{"oneOf":[` + lookahead + `,{"const":"x"}]}}}`, `{"a":"x"}`, `{"a":1}`},
		{`{"type":"object","properties":{"a":{"type":"string","not":` + lookahead + `}}}`, `{"a":"x"}`, `{"a":1}`},
		{`{"type":"object","patternProperties":{"^(?!x)":{}},"additionalProperties":false,"required":["a"]}`, `{"a":1}`, `{}`},
		{`{"type":"object","properties":{"a":{"$ref":"https://example.invalid/a"}},"required":["a"]}`, `{"a":1}`, `{}`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"a":{"minimum":0,"exclusiveMinimum":true}}}`, `{"a":1}`, `{"a":-1}`},
		{`{"type":"object","properties":{"a":{"type":"any","required":true},"b":{"type":"string"}}}`, `{"a":1}`, `{"b":1}`},
		{`{"type":"object","properties":{"a":{"oneOf":[` + lookahead + `]},"b":{"$ref":"#/properties/a/oneOf/0"}}}`, `{"b":"y"}`, `{"a":1}`},
		{`{"type":"object","properties":{"a":{"$ref":"#/components/schemas/A"}},"required":["a"],"components":{"schemas":{"A":{}}}}`, `{"a":1}`, `{}`},
		{`{"type":["object","null"],"required":["a"]}`, `{"a":1}`, `{}`},
	} {
		schema := NewForeignSchema(tt.schema)
		if err := schema.Validate(json.RawMessage(tt.accepted)); err != nil {
			t.Errorf("%s refuses %s: %v", tt.schema, tt.accepted, err)
		}
		if schema.Validate(json.RawMessage(tt.refused)) == nil {
			t.Errorf("%s accepts %s", tt.schema, tt.refused)
		}
		if written, _ := schema.MarshalJSON(); string(written) != tt.schema || NewSchema(string(schema.Checked())).Err() != nil {
			t.Errorf("%s is listed as %s, and offered as %s", tt.schema, written, schema.Checked())
		}
	}
}

func TestOnlyAWholeSchemaRepairs(t *testing.T) {
	const slip = `{"n":"1"}`
	for other, want := range map[string]string{`{}`: `{"n":1}`, `{"pattern":"(?!x)"}`: slip} {
		schema := NewForeignSchema(`{"type":"object","properties":{"n":{"type":"integer"},"other":` + other + `}}`)
		if got := schema.Repair(json.RawMessage(slip)); string(got) != want {
			t.Errorf("beside %s: got %s, want %s", other, got, want)
		}
	}
}
