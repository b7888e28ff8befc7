package review

import (
	"encoding/json"
	"testing"
)

func TestRepairReport(t *testing.T) {
	for given, want := range map[string]reportArgs{
		`{"severity":" Critical","title":"T","line":3}`:    {Severity: "high", Title: "T", Detail: "T", Line: 3},
		`{"severity":"MEDIUM","detail":"D","line":"3-4"}`:  {Severity: "medium", Title: "D", Detail: "D"},
		`{"severity":"nit","category":"style","line":-1}`:  {Severity: "low"},
		`{"severity":"serious-ish","path":"a","quote":""}`: {Severity: "serious-ish", Path: "a"},
	} {
		var got reportArgs
		equal(t, json.Unmarshal(repairReport(json.RawMessage(given)), &got), nil)
		equal(t, got, want)
	}
}

func TestSpellings(t *testing.T) {
	const bare = "if a {\n\treturn 1"
	for _, quote := range []string{"  12 + if a {\n  13   \treturn 1", "12\tif a {\n13\t\treturn 1", "+if a {\n-\treturn 1"} {
		equal(t, spellings(quote, false), []string{quote, bare})
	}
	equal(t, spellings(`print("总数", n / 0) # 除`, true)[2], `", n / 0) # `)
	equal(t, len(spellings("总数", true)), 2)
}
