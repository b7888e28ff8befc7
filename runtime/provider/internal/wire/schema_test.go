package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestPlainSchemasKeepTheirMeaning(t *testing.T) {
	const defs = `"$defs":{"Mode":{"type":"string","enum":["fast"],"description":"A mode."},"Alias":{"$ref":"#/$defs/Mode"},
		"a/b c":{"anyOf":[{"type":"integer"}]},"Loop":{"$ref":"#/$defs/Loop"},
		"Tree":{"type":"object","properties":{"child":{"$ref":"#/$defs/Tree"}},"required":["child"]}}`
	for property, want := range map[string]string{
		`{"$ref":"#/$defs/Mode"}`:                                      `{"description":"A mode.","enum":["fast"],"type":"string"}`,
		`{"$ref":"#/$defs/Alias","description":"Mine."}`:               `{"description":"Mine.","enum":["fast"],"type":"string"}`,
		`{"allOf":[{"$ref":"#/$defs/Mode"}]}`:                          `{"description":"A mode.","enum":["fast"],"type":"string"}`,
		`{"type":"array","items":{"$ref":"#/$defs/a~1b%20c/anyOf/0"}}`: `{"items":{"type":"integer"},"type":"array"}`,
		`{"$ref":"#/$defs/Tree"}`:                                      `{"properties":{"child":{"type":"object"}},"required":["child"],"type":"object"}`,
		`{"$ref":"#/$defs/Loop"}`:                                      `{}`,
		`{"$ref":"#/$defs/Gone/x"}`:                                    `{}`,
		`{"$ref":"other.json#/$defs/Mode"}`:                            `{}`,
		`{"oneOf":[{"const":"v1"},{"type":"integer"}]}`:                `{"anyOf":[{"enum":["v1"],"type":"string"},{"type":"integer"}]}`,
		`{"type":["string","null"],"enum":["a",null]}`:                 `{"enum":["a"],"type":"string"}`,
		`{"type":"integer","enum":[1,2],"description":"Level."}`:       `{"description":"Level. One of: [1,2]","type":"integer"}`,
		`{"type":"boolean","const":true}`:                              `{"description":"One of: [true]","type":"boolean"}`,
	} {
		got := portableSchema(json.RawMessage(`{`+defs+`,"properties":{"p":`+property+`}}`), PlainSchemas)
		if want = `{"properties":{"p":` + want + `},"type":"object"}`; string(got) != want {
			t.Errorf("%s: got %s, want %s", property, got, want)
		}
	}
}

func TestInliningIsBoundedAndRepeatable(t *testing.T) {
	for _, fanOut := range []int{1, 10} {
		var defs []string
		for level := range 100 {
			var properties []string
			for i := range fanOut {
				properties = append(properties, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/L%d"}`, i, level+1))
			}
			defs = append(defs, fmt.Sprintf(`"L%d":{"type":"object","properties":{%s}}`, level, strings.Join(properties, ",")))
		}
		original := json.RawMessage(`{"$ref":"#/$defs/L0","$defs":{` + strings.Join(defs, ",") + `}}`)
		got := string(portableSchema(original, PlainSchemas))
		if depth := strings.Index(got, `"type"`) / len(`{"properties":{"p0":`); len(got) > maxInlinedBytes || depth != maxRefDepth {
			t.Errorf("with %d references a level: %d bytes, %d deep", fanOut, len(got), depth)
		}
		if got != string(portableSchema(original, PlainSchemas)) {
			t.Errorf("with %d references a level, the result varies", fanOut)
		}
	}
}

func TestArraysGetItemsAtAnyDepth(t *testing.T) {
	const (
		original = `{"$defs":{"L":{"items":{"type":"array"},"type":"array"}},"properties":{` +
			`"default":{"anyOf":[{"type":["null","array"]}]},"kind":{"const":{"type":"array"}}},"type":"object"}`
		want = `{"$defs":{"L":{"items":{"items":{},"type":"array"},"type":"array"}},"properties":{` +
			`"default":{"anyOf":[{"items":{},"type":["null","array"]}]},"kind":{"const":{"type":"array"}}},"type":"object"}`
	)
	if got := portableSchema(json.RawMessage(original), ArrayItems); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
