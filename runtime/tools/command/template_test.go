package command

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/tool"
)

func TestExpand(t *testing.T) {
	for _, tt := range []struct {
		source, args string
		want         []string
	}{
		{"{a}", `{"a":"two words; $(x) *"}`, []string{"two words; $(x) *"}},
		{"{a}", `{"a":""}`, []string{""}},
		{"{a}..{b}", `{"a":"{b}","b":"{a}"}`, []string{"{b}..{a}"}},
		{"--n={a}", `{"a":-1.5}`, []string{"--n=-1.5"}},
		{"-{a}", `{"a":5.0}`, []string{"-5"}},
		{"{a}", `{"a":12345678901234567890}`, []string{"12345678901234567890"}},
		{"{dry-run}", `{"dry-run":false}`, []string{"false"}},
		{"{a}", `{"a": [ "x y", 1e3, true ]}`, []string{"x y", "1000", "true"}},
		{"{a}", `{"a":[]}`, nil},
		{"--a={a}", `{}`, nil},
		{"{a}", `{"a": null}`, nil},
		{"{a}", `{"A":"x"}`, nil},
		{"{a}:{b}", `{"a":"x"}`, nil},
		{"", `{}`, []string{""}},
		{"{{a}}", `{"a":"x"}`, []string{"{a}"}},
		{`{"k":{a}}`, `{"a":1}`, []string{`{"k":1}`}},
		{"{a}^{commit}", `{"a":"v1","commit":"x"}`, []string{"v1^{commit}"}},
	} {
		got, err := parse([]string{tt.source}, nil).expand(json.RawMessage(tt.args))
		if err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("%s with %s = %q, %v; want %q", tt.source, tt.args, got, err, tt.want)
		}
	}
}

func TestOtherBracesStayLiteral(t *testing.T) {
	argv := []string{"HEAD@{1}", "@{upstream}", "{}", "{print $1}", "*.{go,md}", "${HOME}", "%{http_code}", "{{.Names}}", "{{ end }}", "{", "}{a", "é{é}"}
	if got, err := parse(argv, nil).expand(json.RawMessage(`{}`)); err != nil || !slices.Equal(got, argv) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSchemaClaimsAForeignName(t *testing.T) {
	schema := tool.NewSchema(`{"type":"object","properties":{"version":{"type":"string"}}}`)
	got, err := parse([]string{"pkg@{version}"}, schema).expand(json.RawMessage(`{"version":"2"}`))
	if err != nil || !slices.Equal(got, []string{"pkg@2"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestExpandRefuses(t *testing.T) {
	for _, tt := range []struct{ source, args string }{
		{"{a}", `{"a":"--output=/tmp/x"}`},
		{"{a}", `{"a":"-"}`},
		{"{a}", `{"a":-1}`},
		{"{a}", `{"a":["ok","-rf"]}`},
		{"{a}..HEAD", `{"a":"-p"}`},
		{"{a}{b}", `{"a":"","b":"-p"}`},
		{"{a}-rf", `{"a":""}`},
		{"-{a}", `{"a":"-output=x"}`},
		{"x{a}", `{"a":"a\u0000b"}`},
		{"{a}", `{"a":{"b":1}}`},
		{"{a}", `{"a":[["x"]]}`},
		{"{a}", `{"a":[null]}`},
		{"--a={a}", `{"a":["x"]}`},
	} {
		if got, err := parse([]string{tt.source}, nil).expand(json.RawMessage(tt.args)); codeOf(err) != tool.InvalidValue {
			t.Errorf("%s with %s = %q, %v", tt.source, tt.args, got, err)
		}
	}
}

func TestMisplaced(t *testing.T) {
	for line, want := range map[string]bool{
		"grep {given} {path}":            false,
		"grep --max={absent} {path}":     false,
		"git diff {absent} -- {path}":    false,
		"ls {path} {absent}":             false,
		"ls":                             false,
		"grep {absent} {given} {path}":   true,
		"grep {empty} {path}":            true,
		"grep -e {absent} --file={path}": true,
		"grep -- {absent} {path}":        true,
		"ls {path}/{absent}":             true,
		"cat {given}":                    true,
	} {
		args := map[string]json.RawMessage{"path": []byte(`"/a"`), "given": []byte(`"x"`), "empty": []byte(`[]`)}
		if got := parse(strings.Fields(line), nil).misplaced("path", args); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

func FuzzValueIsOneWordAndNoOption(f *testing.F) {
	f.Add("{a}", "-x")
	f.Add("{{{a}}}@{a}{b", "{a}")
	f.Add("{a}-{a}", "")
	f.Fuzz(func(t *testing.T, source, value string) {
		argv := parse([]string{source}, nil)
		if err := argv.schema().Err(); err != nil {
			t.Fatal(err)
		}
		args, _ := json.Marshal(map[string]string{"a": value})
		words, _ := argv.expand(args)
		if len(words) > 1 || len(words) == 1 && strings.HasPrefix(words[0], "-") && !strings.HasPrefix(source, "-") {
			t.Errorf("%q with %q = %q", source, value, words)
		}
	})
}
