package edit_test

import (
	"testing"

	"github.com/tailscale/hujson"

	"openprogram.internal/mcpserve/internal/edit"
)

func TestAddElement(t *testing.T) {
	for before, want := range map[string]string{
		`[]`:                       `[9]`,
		`[/* none */]`:             `[/* none */9]`,
		"[\n  // none\n]":          "[\n  // none\n  9\n]",
		`[1]`:                      `[1, 9]`,
		`[1, /* one */]`:           `[1, 9, /* one */]`,
		"[\n\t1, 2,\n]":            "[\n\t1, 2,\n\t9,\n]",
		"[\n  1 // one\n  // 2\n]": "[\n  1, // one\n  // 2\n  9\n]",
	} {
		list, err := hujson.Parse([]byte(before))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(edit.AddElement([]byte(before), &list, "9")); got != want {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
	}
}
