package shared_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/tool"
)

const noFileFits = "[no file fits the glob; write it like *.go or src/**/*.{ts,tsx}]"

func TestList(t *testing.T) {
	w := newWorld(t, files{
		"app/a.go": "", "app/a/b.go": "", "app/a/c/d.md": "", "app/a0": "", "app/B": "", "app-2/x.go": "", "app-2/[id]/y": "",
	}, "app=app", "app-2=app-2")
	for a, want := range map[args]string{
		{}:                                     "app-2/ app/",
		{Path: "app"}:                          "app/B app/a.go app/a/b.go app/a/c/d.md app/a0",
		{Path: "app/a"}:                        "app/a/b.go app/a/c/d.md",
		{Path: "app/a.go"}:                     "app/a.go",
		{Glob: "*.go"}:                         "app-2/x.go app/a.go app/a/b.go",
		{Path: "app", Glob: "*.{md,txt}"}:      "app/a/c/d.md",
		{Path: "app", Glob: "./*.go"}:          "app/a.go",
		{Path: "app", Glob: "**/*.go"}:         "app/a.go app/a/b.go",
		{Path: "app/a", Glob: "!*.go"}:         "app/a/c/d.md",
		{Path: "app", Glob: "c/"}:              "app/a/c/d.md",
		{Path: "app", Glob: "!a/"}:             "app/B app/a.go app/a0",
		{Glob: "app-2/[id]/*"}:                 "app-2/[id]/y",
		{Path: "app/a", Glob: "c/*"}:           "app/a/c/d.md",
		{Path: "app/a", Glob: "a/c/*"}:         "app/a/c/d.md",
		{Path: "app/a", Glob: "app/a/**/*.md"}: "app/a/c/d.md",
	} {
		w.expect("list", a, strings.Fields(want)...)
	}
	w.expect("list", args{Glob: "*.go,*.md"}, noFileFits)
	w.expectFailure("list", args{Glob: "[a"}, tool.InvalidValue, "malformed")
	w.expectFailure("list", args{Glob: strings.Repeat("*{?,?}", 30)}, tool.InvalidValue, "simpler")
}

func TestLargeListings(t *testing.T) {
	tree := files{"app/a/a": "", "app/z": ""}
	for i := range 250 {
		tree[fmt.Sprintf("app/a/many/%0200d", i)] = ""
	}
	w := newWorld(t, tree)
	lines, note := splitNote(w.text("list", args{Path: "app"}))
	if want := []string{"app/a/a", "app/a/many/", "app/z"}; !slices.Equal(lines, want) || !strings.Contains(note, "list a directory") {
		t.Errorf("outline = %.100q, %q", lines, note)
	}
	for _, a := range []args{{Path: "app/a/many"}, {Glob: "0*"}} {
		lines, note := splitNote(w.text("list", a))
		if len(lines) < 180 || !slices.IsSorted(lines) || !strings.Contains(note, "narrower glob") {
			t.Errorf("%+v: %d lines, then %q", a, len(lines), note)
		}
	}
}
