package prompted

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"openprogram.internal/runtime/model"
)

// A requestText is all that the model could be quoting: everything in a request
// but the model's own calls. It is gathered only for a reply that has a call.
type requestText struct {
	request model.Request

	text   string
	words  map[string]bool
	called map[string]bool // whether a tool's name stands in a call's syntax
}

func (r *requestText) holds(word string) bool {
	r.gather()
	return strings.Contains(r.text, word)
}

// shows reports whether c may be a quotation: the text has a call of that tool,
// in any form, and every word of c's arguments. It goes by words because a model
// that quotes will drop line numbers, undo escapes and reorder keys. Escapes
// in c's source could disguise its words, so then the tool alone decides.
func (r *requestText) shows(c call, source string) bool {
	r.gather()
	if !r.callsTool(c.name) {
		return false
	}
	if strings.Contains(source, `\`) {
		return true
	}
	if r.words == nil {
		r.words = map[string]bool{}
		for word := range strings.FieldsFuncSeq(r.text, isNoLetter) {
			r.words[word] = true
		}
	}
	for word := range strings.FieldsFuncSeq(plain(encode(c.arguments)), isNoLetter) {
		// These three may have been written as None, True and False, or not at all.
		if !r.words[word] && word != "null" && word != "true" && word != "false" {
			return false
		}
	}
	return true
}

// callsTool reports whether the name stands where any of the forms has it. A
// sentence that only names the tool does not count.
func (r *requestText) callsTool(name string) bool {
	called, known := r.called[name]
	if !known {
		const (
			lead = `(?:(?:name|tool|function)[\\"'\s]*[:=]|(?:calls?|request|use|tag)\|?[>\]])`
			// The last two are a fence with its language, and a search's path and line.
			gap = `(?:\PL|functions\.|` + fence + `[ \t]*\S*|\S+[:-]\d+[:-])*`
		)
		quoted := regexp.QuoteMeta(plain(name))
		called = strings.Contains(r.text, plain(name)) && regexp.MustCompile(lead+gap+quoted+`|`+quoted+`\s*\(`).MatchString(r.text)
		r.called[name] = called
	}
	return called
}

func (r *requestText) gather() {
	if r.called != nil {
		return
	}
	texts := []string{r.request.System}
	for _, t := range r.request.Tools {
		texts = append(texts, t.Description, string(t.Schema))
	}
	for _, m := range r.request.Messages {
		texts = append(texts, m.Text)
		for _, c := range m.Calls {
			texts = append(texts, c.Result.Text)
		}
	}
	r.text, r.called = plain(strings.Join(texts, "\n")), map[string]bool{}
}

// plain returns text in lower case and without JSON's escapes, however many
// times it was encoded.
func plain(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return strings.ToLower(out.String())
		}
		text = strings.TrimLeft(after, `\`)
		if code, err := strconv.ParseUint(text[min(1, len(text)):min(5, len(text))], 16, 16); err == nil && text[0] == 'u' {
			out.WriteRune(rune(code))
			text = text[min(5, len(text)):]
			continue
		}
		out.WriteByte(' ')
		if text != "" && strings.ContainsRune("bfnrt", rune(text[0])) {
			text = text[1:]
		}
	}
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }
