package notefile

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"openprogram.internal/sessions"
)

type example struct {
	name, text string
	want       []string
}

func markdownExamples() []example {
	return []example{
		{"rules under headings", "# App\n## Style\n- Wrap errors.\n* No globals.\n\n## Tests ##\n1. Build.\n2) Run.\n# C#\n+ Rare",
			[]string{"App > Style: Wrap errors.", "App > Style: No globals.", "App > Tests: 1. Build.", "App > Tests: 2) Run.", "C#: Rare"}},
		{"what is nested stays with its item", "- One\n  - a\n\t- b\n\n  more\n- Two\nwrapped\n\nProse",
			[]string{"One\n  - a\n\t- b\n\n  more", "Two\nwrapped", "Prose"}},
		{"a list keeps its lead-in", "Intro.\n\nNever:\n- push\n- force\n\n**Avoid**\n\n- cgo\n\nPlain.\n- free",
			[]string{"Intro.", "Never: push", "Never: force", "**Avoid** cgo", "Plain.", "free"}},
		{"a divider ends a list", "Never:\n\n- push\n\n---\n\n- Use tabs", []string{"Never: push", "Use tabs"}},
		{"code on an item's first line", "- ```sh\n  - make\n  ```\n- Next", []string{"```sh\n  - make\n  ```", "Next"}},
		{"such code ends with its item", "- ``` opens code\n- Next", []string{"``` opens code", "Next"}},
		{"a short section is one note", "Title\n===\nOne.\n\nTwo.\n\nSub\n---\nThree.", []string{"Title:\nOne.\n\nTwo.", "Title > Sub: Three."}},
		{"a long one is several", strings.Repeat("a", 600) + "\n\n" + strings.Repeat("b", 600), []string{strings.Repeat("a", 600), strings.Repeat("b", 600)}},
		{"code is not read as Markdown", "# Build\nRun:\n\n````sh\n# comment\n\n- flag\n```\n````\n- Next",
			[]string{"Build:\nRun:\n\n````sh\n# comment\n\n- flag\n```\n````", "Build: Next"}},
		{"a table", "| a | b |\n|---|---|\n| 1 | 2 |", []string{"| a | b |\n|---|---|\n| 1 | 2 |"}},
		{"front matter, comments and rules", "---\nname: x\n---\n<!-- hidden\n- too -->\n- Shown\n\n* * *\n-\n", []string{"Shown"}},
		{"a rule is no front matter", "---\nKept.\n\n---\n", []string{"Kept."}},
		{"a heading that is itself a rule", "# Rules\n## Never push\n## Git\n#tag text", []string{"Rules > Never push", "Rules > Git: #tag text"}},
		{"no-break spaces, as from a web page", "#\u00a0Git\n-\u00a0One\n-\u00a0Two", []string{"Git: One", "Git: Two"}},
		{"a heading over an empty item", "# Only\n*", []string{"Only"}},
		{"an indented list", "Never:\n    - push\n    - force", []string{"Never: push", "Never: force"}},
		{"an indented comment", "Shown\n\n    <!-- hidden -->", []string{"Shown"}},
		{"an outdented comment in an item", "- One\n  <!-- a\nhidden\n-->\n- Two", []string{"One", "Two"}},
		{"outdented code in an item", "1. Run:\n   ```\nmake\n   ```\n2. Next", []string{"1. Run:\n   ```\nmake\n   ```", "2. Next"}},
		{"a divider behind two lines", "One\ntwo\n---\n- Next", []string{"One\ntwo", "Next"}},
		{"nothing", " \n", nil},
	}
}

const (
	entity   = `{"type":"entity","name":"Ann","entityType":"person","observations":["Likes café"," ","Leads"]}`
	relation = `{"type":"relation","from":"Ann","to":"Acme","relationType":"works_at"}`
	exported = `{"id":"note_2","text":"B","tags":["t"],"speaker_id":"mcp/1","trusted":false,"created_at":1798206170.000001,"project":"/src/a","supersedes":"note_1"}`
)

func jsonExamples() []example {
	return []example{
		{"server-memory", entity + "\n\n" + relation, []string{"Ann (person): Likes café", "Ann (person): Leads", "Ann works_at Acme"}},
		{"an entity alone, over several lines", "{\n\"type\": \"entity\",\n\"name\": \"Bo\"\n}\n", []string{"Bo"}},
		{"an export", exported + "\n", []string{"B"}},
	}
}

func texts(notes []sessions.Note) (all []string) {
	for _, note := range notes {
		all = append(all, note.Text)
	}
	return all
}

func TestParseHoweverTheFileIsSaved(t *testing.T) {
	for _, tt := range slices.Concat(markdownExamples(), jsonExamples()) {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tt.text)
		for _, saved := range []string{tt.text, "\uFEFF" + tt.text, utf16, strings.ReplaceAll(tt.text, "\n", " \r\n")} {
			notes, err := Parse("notes", []byte(saved))
			if got := texts(notes); err != nil || !slices.Equal(got, tt.want) {
				t.Errorf("%s, saved as %q:\ngot  %q, %v\nwant %q", tt.name, saved, got, err, tt.want)
			}
		}
	}
}

func TestAnExportKeepsItsFields(t *testing.T) {
	want := []sessions.Note{{
		ID: "note_2", Text: "B", Tags: []string{"t"}, SpeakerID: "mcp/1", CreatedAt: time.UnixMicro(1798206170000001), Project: "/src/a", Supersedes: "note_1",
	}}
	if got, err := Parse("a.jsonl", []byte(exported)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func mistakes() map[string]string {
	return map[string]string{
		relation + "\n\n{\"type\":":                    "f:3: it is not valid JSON",
		"[" + relation + "]":                           "f:1: it is a JSON array",
		`{"entities":[]}`:                              "f:1: it is not a note",
		`{"type":"relation","from":"a"}`:               "f:1: it is not a note",
		`{"text":"a","trusted":"yes"}`:                 `f:1: "trusted" cannot hold a JSON string`,
		`{"text":" "}`:                                 "f:1: a note needs some text",
		`{"text":"a","project":"~/src"}`:               `f:1: "project" must be`,
		`{"text":"a","created_at":1798206170000}`:      `f:1: "created_at" must be`,
		exported + "\n" + `{"id":"note_1","text":"A"}`: "f:2: this note comes after",
		"caf\xe9":    "f: it is not UTF-8",
		"a\x00b\x00": "f: it is not UTF-8",
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	all := mistakes()
	all["# A\n\n<!-- to do\n- one\n\n<!-- more\n- two"] = "f:3: the comment that starts here"
	all["- a\n- "+strings.Repeat("b", 65<<10)] = "f:2: a note with its tags may be at most"
	all["# "+strings.Repeat("h", 1<<20)+strings.Repeat("\n- item", 1000)] = "f:2: a note with its tags may be at most"
	for text, want := range all {
		if notes, err := Parse("f", []byte(text)); notes != nil || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

// Wherever a word stands in a file without comments or front matter, some note has it.
func FuzzMarkdown(f *testing.F) {
	for _, tt := range markdownExamples() {
		f.Add(tt.text, "\n- last")
		f.Add("# ", "\n"+tt.text)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + "needle" + after
		notes, err := Parse("f.md", []byte(text))
		mayBeDropped := strings.Contains(before, "<") || strings.Contains(before, "---") || !utf8.ValidString(text)
		if err == nil && !mayBeDropped && !strings.Contains(strings.Join(texts(notes), "\n"), "needle") {
			t.Errorf("the word is lost from %q", texts(notes))
		}
	})
}

// A file gives storable notes, or else an error that names it, and never both.
func FuzzJSONLines(f *testing.F) {
	for _, tt := range jsonExamples() {
		f.Add(tt.text)
	}
	for text := range mistakes() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		notes, err := Parse("f.jsonl", []byte(text))
		if err != nil && (notes != nil || !strings.HasPrefix(err.Error(), "f.jsonl:")) {
			t.Errorf("got %v with %v", notes, err)
		}
		for _, note := range notes {
			if note.Validate() != nil || !utf8.ValidString(note.Text) {
				t.Errorf("%q cannot be stored", note.Text)
			}
		}
	})
}
