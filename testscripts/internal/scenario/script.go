package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"openprogram.internal/testscripts/internal/fakemodel"
)

// A script is the model's side of a scenario:
//
//	on What do I drink?
//	- call memory_search {"query": "coffee"}
//	- say Dark roast.
type script struct {
	released <-chan struct{}

	mu    sync.Mutex
	rules []*rule
}

// A rule gives its replies in order, and then repeats the last.
type rule struct {
	trigger string
	replies []fakemodel.Reply
}

func (s *script) reply(req *fakemodel.Request) fakemodel.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	prompt := callersPrompt(req.Messages)
	for _, r := range s.rules {
		if strings.Contains(req.Model+": "+prompt, r.trigger) {
			next := r.replies[0]
			if len(r.replies) > 1 {
				r.replies = r.replies[1:]
			}
			return next
		}
	}
	return fakemodel.Reply{Text: fmt.Sprintf("You said: %.100s", prompt)}
}

// callersPrompt skips what the agent loop itself says, behind tool results or
// an empty reply.
func callersPrompt(messages []fakemodel.Message) string {
	for i, m := range slices.Backward(messages) {
		if m.Role == fakemodel.User && (i == 0 || messages[i-1].Role != fakemodel.ToolResult && messages[i-1].Text != "[no text]") {
			return m.Text
		}
	}
	return ""
}

func (s *script) parse(text string, expand func(string) string) error {
	for line := range strings.Lines(text) {
		if err := s.parseLine(strings.TrimSpace(line), expand); err != nil {
			return fmt.Errorf("model script: %q: %w", line, err)
		}
	}
	if slices.ContainsFunc(s.rules, func(r *rule) bool { return len(r.replies) == 0 }) {
		return errors.New(`model script: an "on" line has no reply`)
	}
	return nil
}

func (s *script) parseLine(line string, expand func(string) string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	if trigger, ok := strings.CutPrefix(line, "on "); ok {
		s.rules = append(s.rules, &rule{trigger: trigger})
		return nil
	}
	if len(s.rules) == 0 {
		return errors.New(`a script starts with "on TEXT"`)
	}
	r := s.rules[len(s.rules)-1]
	line, startsReply := strings.CutPrefix(line, "- ")
	if startsReply {
		r.replies = append(r.replies, fakemodel.Reply{Header: http.Header{}})
	} else if len(r.replies) == 0 {
		return errors.New(`a reply starts with "- "`)
	}
	verb, rest, _ := strings.Cut(line, " ")
	return s.apply(&r.replies[len(r.replies)-1], verb, expand(rest))
}

func (s *script) apply(reply *fakemodel.Reply, verb, rest string) (err error) {
	first, others, _ := strings.Cut(rest, " ")
	switch verb {
	case "say":
		reply.Text = rest
	case "refuse":
		reply.Text, reply.Refused = rest, true
	case "think":
		reply.Reasoning = rest
	case "call":
		reply.Calls = append(reply.Calls, fakemodel.Call{Name: first, Arguments: cmp.Or(others, "{}")})
	case "truncate":
		reply.Truncated = true
	case "filter":
		reply.Filtered = true
	case "stall":
		reply.Stall = true
	case "hold":
		reply.Hold = s.released
	case "drop":
		reply.Drop = true
	case "endless":
		reply.Endless = true
	case "status":
		reply.Status, err = strconv.Atoi(first)
		reply.Text = others
	case "header":
		reply.Header.Set(strings.TrimSuffix(first, ":"), others)
	case "raw":
		reply.Raw = []byte(rest)
	default:
		err = errors.New("unknown verb")
	}
	return err
}
