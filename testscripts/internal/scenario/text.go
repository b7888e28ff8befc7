package scenario

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"flag"
	"fmt"
	"regexp"
	"strings"

	"openprogram.internal/testscripts/internal/programs"
)

const sessionPattern = `mcp_[0-9a-f]{32}`

// expand fills in the variables that are set, and the text that a scenario
// cannot spell: <repeat N TEXT>, <hex DIGITS> and <png>.
func (w *world) expand(text string) string {
	macros := regexp.MustCompile(`\$[A-Z][A-Z_]*|<repeat \d+ [^>]+>|<hex [0-9a-f]+>|<png>`)
	return macros.ReplaceAllStringFunc(text, func(macro string) string {
		switch words := strings.SplitN(strings.Trim(macro, "<>"), " ", 3); words[0] {
		case "repeat":
			return strings.Repeat(strings.ReplaceAll(words[2], `\n`, "\n"), w.number(words[1]))
		case "hex":
			data, err := hex.DecodeString(words[1])
			w.Check(err)
			return string(data)
		case "png":
			return string(programs.PNG())
		default:
			return cmp.Or(w.Getenv(macro[1:]), macro)
		}
	})
}

// expect matches the whole of stdout, one argument a line.
func (w *world) expect(args []string) error {
	wildcards := strings.NewReplacer(
		`\.\.\.`, `.*`,
		"<session>", sessionPattern,
		"<id>", `[^"]+`,
		"<time>", `\d{10}\.\d+`,
	)
	w.usage(len(args) > 0, "expect LINE...")
	want := w.expand(strings.Join(args, "\n")) + "\n"
	pattern := regexp.MustCompile(`\A` + wildcards.Replace(regexp.QuoteMeta(want)) + `\z`)
	if !pattern.MatchString(w.ReadFile("stdout")) {
		return fmt.Errorf("stdout is not:\n%.2000s", want)
	}
	return nil
}

// answer expects the whole result of prompt_send, given its text.
func (w *world) answer(args []string) error {
	var failed bool
	args = w.parse(args, func(flags *flag.FlagSet) { flags.BoolVar(&failed, "failed", false, "") })
	w.usage(len(args) == 1, "answer [-failed] TEXT")
	const shape = `{"session_id":"<session>","text":"%s","assistant_msg_id":"<id>","failed":%t}`
	return w.expect([]string{fmt.Sprintf(shape, args[0], failed)})
}

// capture sets a variable to the first group of a match in stdout.
func (w *world) capture(args []string) error {
	w.usage(len(args) == 2, "capture VARIABLE REGEXP")
	match := w.regexp(args[1]).FindStringSubmatch(w.ReadFile("stdout"))
	if len(match) < 2 {
		return fmt.Errorf("no group of %#q matches stdout", args[1])
	}
	w.Setenv(args[0], match[1])
	return nil
}

func (w *world) regexp(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile("(?m)" + pattern)
	w.Check(err)
	return compiled
}

// describeImage names the one picture that scenarios use, if it came intact.
func describeImage(mediaType string, data []byte) string {
	if bytes.Equal(data, programs.PNG()) {
		return fmt.Sprintf("(%s, the test picture)", mediaType)
	}
	return fmt.Sprintf("(%s, %d bytes)", mediaType, len(data))
}
