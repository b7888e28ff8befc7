package cli

import "testing"

func TestTableStaysAligned(t *testing.T) {
	got := table("A\tSECOND\tC", []plainRow{{"1", "yes", ""}, {"22", "no", "note"}, {"3", "a\tb", "c\nd"}})
	const want = `A   SECOND  C
1   yes
22  no      note
3   a\tb    c\nd
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestFenceOutlastsTheText(t *testing.T) {
	for text, want := range map[string]string{"x": "```\nx\n```", "a\n````\nb": "`````\na\n````\nb\n`````"} {
		if got := fenced(text); got != want {
			t.Errorf("fenced(%q) = %q, want %q", text, got, want)
		}
	}
}
