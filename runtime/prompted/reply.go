package prompted

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
