package wire

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Answer returns the text without the reasoning that some servers leave at its
// start, in tags. Text that only mentions such a tag is untouched.
func (d *Draft) Answer() string {
	text := d.Text.String()
	for _, tag := range []string{"think>", "thinking>", "thought>"} {
		rest, opened := strings.CutPrefix(trimStart(text), "<"+tag)
		if !opened {
			continue
		}
		if answer, ok := afterTag(rest, "</"+tag); ok {
			return answer
		}
		if _, answer, ok := strings.Cut(rest, "</"+tag+"\n"); ok {
			return trimStart(answer)
		}
		if d.Truncated || !d.Stopped() { // The model was still thinking.
			return ""
		}
	}
	// Some templates put the opening tag in the prompt. A server that sends the
	// reasoning apart has already dealt with that.
	if answer, ok := afterTag(text, "</think>"); ok && d.OtherBytes == 0 {
		if reasoning := text[:len(text)-len(answer)]; !strings.Contains(reasoning, "<think>") && !endsInCode(reasoning) {
			return answer
		}
	}
	return text
}

// afterTag returns what follows the first closing tag that is not a word in a
// sentence.
func afterTag(text, tag string) (string, bool) {
	for {
		before, after, found := strings.Cut(text, tag)
		if !found {
			return "", false
		}
		if !isWord(before, after) {
			return trimStart(after), true
		}
		text = after
	}
}

// isWord reports whether what stands between before and after is set off as a
// word is: by a space or a quote, and with no letter straight after it.
func isWord(before, after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	if before == "" || strings.HasSuffix(before, "\n") {
		return next == ' '
	}
	return strings.ContainsAny(before[len(before)-1:], " `'\"([*") && !unicode.IsLetter(next)
}

// endsInCode reports whether a Markdown fence or code span is still open.
func endsInCode(text string) bool { return strings.Count(text, "`")%2 == 1 }

func trimStart(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
