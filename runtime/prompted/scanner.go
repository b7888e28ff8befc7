package prompted

import (
	"encoding/json"
	"regexp"
	"strings"
)

// A scanner reads JSON as small models write it: with Python's quotes and
// constants, bare keys, trailing commas and real line breaks in strings. A copy
// of a scanner is a bookmark.
type scanner struct{ rest string }

// take skips white space and one of the tokens, if one comes next.
func (s *scanner) take(tokens ...string) bool {
	text := strings.TrimLeft(s.rest, " \t\r\n")
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(text, token); ok {
			s.rest = rest
			return true
		}
	}
	return false
}

func (s scanner) sees(tokens ...string) bool { return s.take(tokens...) }

func (s *scanner) skipSpace() { s.take("") }

// word reads a name or a number. It stays put if there is none on this line.
func (s *scanner) word() string {
	text := strings.TrimLeft(s.rest, " \t")
	rest := strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-")
	if len(rest) < len(text) {
		s.rest = rest
	}
	return text[:len(text)-len(rest)]
}

// A block is one stretch of a reply in a call's syntax. It may list several calls.
type block struct {
	calls []call
	// tagged is set when a tag such as <tool_call> declares it to be a call.
	tagged bool
	fenced bool
	source string
}

// A call is as the model wrote it. Its arguments are nil if they cannot be read.
type call struct {
	name      string
	arguments object
}

// Models fall back on the syntax that they were trained on, whatever the prompt
// asks for. These are the words that they put around a call.
func openers() []string {
	return []string{"<tool_call>", "<tool_calls>", "<function_call>", "<function_calls>", "<tool_use>", "[TOOL_CALLS]", "[TOOL_REQUEST]", "<|python_tag|>", "<|tool_call|>"}
}

func closers() []string {
	return []string{"</tool_call>", "</tool_calls>", "</function_call>", "</function_calls>", "</tool_use>", "[END_TOOL_REQUEST]", "<|eom_id|>", "<|eot_id|>"}
}

const fence = "```"

// atTag reports whether a tag that starts a call comes next.
func (s scanner) atTag() bool { return s.take(openers()...) || s.take("<function=", "<invoke name=") }

// atResult reports whether the start of a tool's result comes next.
func (s scanner) atResult() bool {
	return s.take("<tool_result", "<tool_response", "<function_result", "[TOOL_RESULT", fence+"tool_output", "Observation:")
}

// block reads a call or a list of calls, with whatever is wrapped around it. It
// returns no calls if none comes next.
func (s *scanner) block() (b block) {
	b.tagged, b.fenced = s.opening()
	body := *s
	if b.calls = s.calls(b.tagged); b.calls == nil && b.tagged && body.take("{", "[") {
		*s = body
		b.calls = []call{s.brokenCall()}
	}
	for {
		if !s.take(closers()...) && !s.take(";", ",") && !s.takeClosingFence() {
			return b
		}
	}
}

// opening skips the tags and fences before a call.
func (s *scanner) opening() (tagged, fenced bool) {
	for {
		switch {
		case s.take(fence):
			fenced = true
			s.word() // This is the language.
		case s.take(openers()...):
			tagged = true
		default:
			return tagged || s.atTag(), fenced
		}
	}
}

func (s *scanner) takeClosingFence() bool {
	next := *s
	if !next.take(fence) || next.rest != "" && !strings.ContainsRune(" \r\n<", rune(next.rest[0])) {
		return false
	}
	*s = next
	return true
}

func (s *scanner) calls(tagged bool) (calls []call) {
	if !s.take("[") {
		return s.call(tagged)
	}
	for !s.take("]") {
		next := s.call(false)
		if next == nil {
			return nil
		}
		calls = append(calls, next...)
		s.take(",")
	}
	return calls
}

// call reads one call in any form. Only a JSON object can stand for several.
func (s *scanner) call(tagged bool) []call {
	if s.take("{") {
		fields, _ := s.members("}", 0)
		return callsIn(fields, tagged)
	}
	if s.take("<function=", "<invoke name=") { // Qwen3-Coder and Llama; Claude
		name := s.tagName()
		arguments := s.parameters()
		s.take("</function>", "</invoke>")
		return named(name, arguments)
	}
	printed := s.take("print(") // Gemma
	s.skipSpace()
	switch name := s.word(); {
	case s.take("("): // Llama and Gemma write Python.
		arguments, ok := s.members(")", 0)
		if !ok {
			return nil
		}
		s.take(")")
		return named(name, arguments)
	case tagged && !printed && (s.take("[ARGS]") || s.sees("{", "<arg_key>", "</tool_call>")): // Mistral; GLM
		return named(name, s.parameters())
	}
	return nil
}

func named(name string, arguments object) []call {
	if name == "" {
		return nil
	}
	return []call{{strings.TrimPrefix(name, "functions."), arguments}}
}

// callsIn reads a JSON object as a call. Without a tag it must have arguments,
// or any object with a name would be one.
func callsIn(fields object, tagged bool) (calls []call) {
	if list, ok := fields["tool_calls"].([]any); ok {
		for _, item := range list {
			inner, _ := item.(object)
			calls = append(calls, callsIn(inner, tagged)...)
		}
		return calls
	}
	if inner, ok := fields.first("function", "tool_call").(object); ok {
		return callsIn(inner, tagged)
	}
	name, _ := fields.first("name", "tool", "tool_name", "function").(string)
	switch arguments := fields.first("arguments", "parameters", "args", "input").(type) {
	case object:
		return named(name, arguments)
	case string: // The object is encoded a second time.
		return named(name, (&scanner{rest: arguments}).wholeObject())
	case nil:
		if !tagged {
			return nil
		}
		// The arguments, if there are any, stand beside the name.
		for _, field := range []string{"key", "name", "tool", "tool_name", "function", "arguments"} {
			delete(fields, field)
		}
		return named(name, fields)
	}
	return named(name, nil)
}

// parameters reads arguments that are a JSON object, or an element each. An
// element's value is a string, which the gate converts to the schema's type.
func (s *scanner) parameters() object {
	if s.take("{") {
		arguments, _ := s.members("}", 0)
		return arguments
	}
	arguments := object{}
	for {
		var name, end string
		switch {
		case s.take("<parameter=", "<parameter name="):
			name, end = s.tagName(), "</parameter>"
		case s.take("<arg_key>"):
			name, end = s.word(), "</arg_value>"
			s.take("</arg_key>")
			s.take("<arg_value>")
		case s.sees("</"):
			return arguments
		default:
			return nil // It was cut off, so more may have been meant.
		}
		value, rest, closed := strings.Cut(s.rest, end)
		if s.rest = rest; !closed {
			return nil
		}
		arguments[name] = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
	}
}

// tagName reads the name that ends an opening tag, quoted or not.
func (s *scanner) tagName() string {
	s.take(`"`)
	name := s.word()
	s.take(`">`, ">")
	return name
}

// brokenCall skips to the end of a call that cannot be read, and finds its name
// if it can. The model is then told to write it again.
func (s *scanner) brokenCall() (c call) {
	end := len(s.rest)
	for i, r := range s.rest {
		if (r == '<' || r == '[') && (scanner{rest: s.rest[i:]}).sees(closers()...) {
			end = i
			break
		}
	}
	if match := regexp.MustCompile(`name["']?\s*:\s*["']([\w.-]+)["']`).FindStringSubmatch(s.rest[:end]); match != nil {
		c.name = match[1]
	}
	s.rest = s.rest[end:]
	return c
}

const maxDepth = 64

// An object holds a call's arguments, whose shape only the tool knows.
type object map[string]any

// first returns the value of the first of these names that has one.
func (o object) first(names ...string) any {
	for _, name := range names {
		if value := o[name]; value != nil {
			return value
		}
	}
	return nil
}

// wholeObject returns nil unless one object is all that is left.
func (s *scanner) wholeObject() object {
	if !s.take("{") {
		return nil
	}
	if fields, _ := s.members("}", 0); strings.TrimSpace(s.rest) == "" {
		return fields
	}
	return nil
}

// members reads named values up to end. A closing tag does as well as end, since
// models often leave out the last brace.
func (s *scanner) members(end string, depth int) (object, bool) {
	fields := object{}
	for !s.take(end) && !s.sees(closers()...) {
		name, quoted := s.quoted()
		if !quoted {
			s.skipSpace()
			name = s.word()
		}
		if !s.take(":", "=") {
			return nil, false
		}
		value, ok := s.value(depth + 1)
		if !ok || !s.take(",") && !s.sees(end) && !s.sees(closers()...) {
			return nil, false
		}
		fields[name] = value
	}
	return fields, true
}

func (s *scanner) value(depth int) (any, bool) {
	switch {
	case depth > maxDepth:
		return nil, false
	case s.take("{"):
		return s.members("}", depth)
	case s.take("["):
		return s.elements(depth)
	case s.sees(`"`, "'"):
		return s.quoted()
	}
	s.skipSpace()
	switch word := s.word(); word {
	case "true", "True":
		return true, true
	case "false", "False":
		return false, true
	case "null", "None":
		return nil, true
	default:
		return json.Number(word), json.Valid([]byte(word))
	}
}

func (s *scanner) elements(depth int) ([]any, bool) {
	list := []any{}
	for !s.take("]") {
		value, ok := s.value(depth + 1)
		if !ok || !s.take(",") && !s.sees("]") {
			return nil, false
		}
		list = append(list, value)
	}
	return list, true
}

// quoted reads a string in either kind of quotes, by making it strict JSON. A
// backslash that starts no escape stands for itself, as in a pattern's \d.
func (s *scanner) quoted() (text string, ok bool) {
	quote := byte('\'')
	if s.take(`"`) {
		quote = '"'
	} else if !s.take("'") {
		return "", false
	}
	strict := []byte{'"'}
	for i := 0; i < len(s.rest); i++ {
		switch c, next := s.rest[i], s.rest[i+1:min(i+2, len(s.rest))]; {
		case c == quote:
			s.rest = s.rest[i+1:]
			err := json.Unmarshal(append(strict, '"'), &text)
			return text, err == nil
		case c == '\\' && next == "'":
			strict = append(strict, '\'')
			i++
		case c == '\\' && strings.ContainsAny(next, `"\/bfnrtu`):
			strict = append(strict, c, next[0])
			i++
		case c == '\\' || c == '"' || c < ' ':
			strict = append(strict, strings.TrimSuffix(encode(string(c))[1:], `"`)...)
		default:
			strict = append(strict, c)
		}
	}
	return "", false
}
