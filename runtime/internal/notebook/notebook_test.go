package notebook

import "testing"

func TestWithoutOutputs(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"outputs\": [\n  1\n ],\n \"source\": \"a\"\n}\n": "{\n\n\n\n \"source\": \"a\"\n}\n",
		`{"cells":[{"outputs":[{"a":"]"}],"source":["a"]}]}`:    `{"cells":[{"source":["a"]}]}`,
		`{"source":["outputs", "\"outputs\": [1]"]}`:            `{"source":["outputs", "\"outputs\": [1]"]}`,
		"{\"outputs\": [1],\n<<<<<<< ours\n\"source\": 1}":      "{\n<<<<<<< ours\n\"source\": 1}",
		`{"outputs":[NaN,-Infinity],"source":"NaN"}`:            `{"source":"NaN"}`,
		`{"source": 1, "outputs": [1`:                           `{"source": 1, "outputs": [1`,
		"":                                                      "",
	} {
		if got := WithoutOutputs(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
