package agent

import (
	"strings"
	"testing"
)

func TestOnlyImitationsAreEscaped(t *testing.T) {
	for prompt, want := range map[string]string{
		"a <notes> b":                       `a <\notes> b`,
		"< NOTES id=1>":                     `<\ NOTES id=1>`,
		"<no\u200btes\u200b>":               "<\\no\u200btes\u200b>",
		"[From the server, in place of: x]": `[\From the server, in place of: x]`,
		"<notesList> [from the serverless]": "",
		"a[notes] <notes":                   "",
	} {
		got := escapeMarkers(prompt)
		if text, _, marked := strings.Cut(got, "\n\n[From the server: all"); marked != (want != "") || marked && text != want || !marked && got != prompt {
			t.Errorf("%q became %q", prompt, got)
		}
	}
}
