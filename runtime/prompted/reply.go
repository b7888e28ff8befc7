package prompted

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"openprogram.internal/runtime/model"
)

// These bound the work that one reply can cause.
const (
	maxTries = 1000
	maxCalls = 128
)

// A reader finds the calls in one reply.
type reader struct {
	tools []model.Tool
	key   string
	sent  *requestText
}

// A block is one stretch of a reply in a call's syntax. It may list several calls.
type block struct {
	calls []call
	// tagged is set when a tag such as <tool_call> declares it to be a call.
	tagged bool
	fenced bool
	source string
}

// read returns the reply's first run of calls, and the text before it. What
// follows is dropped, since the model wrote it without having the results. A
// reply with no call of the model's own is returned whole.
func (r reader) read(reply string) (text string, calls []model.Call) {
	tries := 0
	for at := 0; at < len(reply) && tries < maxTries; at++ {
		if !mayStartCall(reply, at) {
			continue
		}
		s := &scanner{rest: reply[at:]}
		if s.atResult() {
			break // A result that the model made up makes no calls, nor does what builds on it.
		}
		tries++
		run := r.run(s)
		if len(run) == 0 {
			continue
		}
		if calls := r.ownCalls(run, s); len(calls) > 0 {
			return strings.TrimSpace(reply[:at]), calls
		}
		at = len(reply) - len(s.rest) - 1
	}
	return reply, nil
}

// mayStartCall reports whether a line starts here, or a tag that is neither in a
// code span nor in a block quote.
func mayStartCall(text string, at int) bool {
	if at == 0 || text[at-1] == '\n' {
		return true
	}
	if s := (scanner{rest: text[at:]}); text[at] != '<' && text[at] != '[' || !s.atResult() && !s.atTag() {
		return false
	}
	const lookBack = 1000
	line := text[max(at-lookBack, 0):at]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	return strings.Count(line, "`")%2 == 0 && !strings.HasPrefix(strings.TrimSpace(line), ">")
}

// run reads blocks for as long as nothing else comes between them.
func (r reader) run(s *scanner) (run []block) {
	for len(run) < maxCalls {
		next := *s
		b := next.block()
		unknown := func(c call) bool { return !r.offers(c.name) }
		if len(b.calls) == 0 || !b.tagged && slices.ContainsFunc(b.calls, unknown) {
			break
		}
		b.source = s.rest[:len(s.rest)-len(next.rest)]
		run, *s = append(run, b), next
	}
	return run
}

// ownCalls returns those calls of a run that the model means to make. The
// scanner stands behind the run.
func (r reader) ownCalls(run []block, after *scanner) (calls []model.Call) {
	rest := scanner{rest: strings.TrimSpace(after.rest)}
	discussed := rest.rest != "" && !rest.atResult()
	for _, b := range run {
		keyed := strings.Contains(b.source, r.key) && !r.sent.holds(r.key)
		isExample := discussed && (b.fenced || !b.tagged)
		for _, c := range b.calls {
			if len(calls) == maxCalls || !keyed && (isExample || c.name == "" || r.sent.shows(c, b.source)) {
				continue
			}
			made := model.Call{ID: fmt.Sprint("call_", len(calls)+1), Name: c.name, Arguments: json.RawMessage("{}"), Malformed: c.arguments == nil}
			if c.name == "" {
				made.Name, made.Malformed = "unnamed", true
			} else if c.arguments != nil {
				made.Arguments = json.RawMessage(encode(c.arguments))
			}
			calls = append(calls, made)
		}
	}
	return calls
}

func (r reader) offers(name string) bool {
	return slices.ContainsFunc(r.tools, func(t model.Tool) bool { return t.Name == name })
}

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
