package wire

import (
	"encoding/json"
	"slices"
	"testing"

	"openprogram.internal/runtime/model"
)

func TestPortableSchema(t *testing.T) {
	for _, tt := range []struct{ model, schema, want string }{
		{"m", `{"type":"object","properties":{"b":{"type":["null","array"]}}}`, `{"type":"object","properties":{"b":{"type":["null","array"]}}}`},
		{"m", ``, `{"properties":{},"type":"object"}`},
		{"m", `{"type":"object","properties":{},"oneOf":[{"required":["a"]}]}`, `{"properties":{},"type":"object"}`},
		{
			"google/Gemini-3",
			`{"$schema":"x","additionalProperties":false,"properties":{"$ref":{"type":["null","array"]},"b":{"anyOf":[{"type":["string"],"const":"a"},true]}}}`,
			`{"properties":{"$ref":{"items":{},"type":"array"},"b":{"anyOf":[{"enum":["a"],"type":"string"},{}]}},"type":"object"}`,
		},
	} {
		if got := portableSchema(json.RawMessage(tt.schema), Expected(tt.model)); string(got) != tt.want {
			t.Errorf("%s: got %s, want %s", tt.schema, got, tt.want)
		}
	}
}

func TestAnIDThatLooksLikeAStandInIsReplacedToo(t *testing.T) {
	ids := idSet{}
	first, second := ids.claim("a", true), ids.claim("a", true)
	third := ids.claim(second, true)
	if first != "a" || second == first || third == second || !shortID(second) || !shortID(third) {
		t.Errorf("got %q, %q, %q", first, second, third)
	}
}

func TestParts(t *testing.T) {
	const layout = `[{"reasoning":1},{"text_bytes":2},{"call":true},{"reasoning":2},{"text_bytes":2},{"reasoning":3}]`
	for _, tt := range []struct {
		name, replay, text string
		calls              int
		want               []string
	}{
		{"as it came", layout, "abcd", 1, []string{"1", "ab", "call", "2", "cd"}},
		{"edited text", layout, "abcdef", 1, []string{"1", "abcdef", "call"}},
		{"edited to the same length", layout, "aéd", 1, []string{"1", "aéd", "call"}},
		{"blank text", layout, "  cd", 1, []string{"1", "call", "2", "cd"}},
		{"calls dropped", layout, "abcd", 0, []string{"1", "ab", "2", "cd"}},
		{"an unreadable layout", `{}`, "abcd", 2, []string{"abcd", "call", "call"}},
	} {
		m := Message{Text: tt.text, Calls: make([]model.Call, tt.calls), Replay: json.RawMessage(tt.replay)}
		var got []string
		for _, part := range m.Parts() {
			if part.Call != nil {
				part.Text = "call"
			}
			got = append(got, string(part.Reasoning)+part.Text)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}
