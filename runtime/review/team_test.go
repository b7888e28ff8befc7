package review

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTeamEntry(t *testing.T) {
	const (
		section = "## Dismissed findings\n\nDo not report these again while the quoted code is unchanged.\n\n"
		entry   = "- In `f`, at `bug`: `Title 1`. Reason: `` See `@x`. # No ``\n"
	)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for rules, want := range map[string]string{
		"":                                  section + entry,
		"Rule.\n":                           "\n" + section + entry,
		"Rule.":                             "\n\n" + section + entry,
		"Rule.\r\n":                         crlf("\n" + section + entry),
		section + "- Other.\n":              entry,
		"\ufeff" + section + "- Other.\n":   entry,
		section + "- Other.\n\n## Style\n":  "\n" + section + entry,
		crlf("Rule.\n\n" + section + entry): "",
	} {
		equal(t, teamEntry(rules, findingAt("1", "f", "bug", "bug"), "See `@x`.\n# No"), want)
	}
}

func TestTellTeamHarmsNoFile(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	for name, plant := range map[string]func(rules string) error{
		"a link out of the work tree": func(rules string) error { return os.Symlink(outside, rules) },
		"UTF-16":                      func(rules string) error { return os.WriteFile(rules, []byte("\xff\xfeA\x00"), 0o600) },
		"a folder":                    func(rules string) error { return os.Mkdir(rules, 0o700) },
	} {
		top := t.TempDir()
		equal(t, plant(filepath.Join(top, RulesFile)), nil)
		if TellTeam(top, findingAt("1", "f", "bug", "bug"), "Why.") == nil {
			t.Errorf("%s was written", name)
		}
	}
}
