package command

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/runtime/tool"
)

// A template is an argv with its placeholders found.
type template []element

// An element is one item of argv, split at its placeholders. It reads text[0],
// names[0], text[1] and so on, and ends with text. Any text may be empty.
type element struct {
	text  []string
	names []string
}

func parse(argv []string, schema *tool.Schema) template {
	t := make(template, len(argv))
	for i, source := range argv {
		t[i] = parseElement(source, schema)
	}
	return t
}

func parseElement(source string, schema *tool.Schema) element {
	var e element
	var text strings.Builder
	for i := 0; i < len(source); {
		if name, ok := enclosedName(source[i:], "{{", "}}"); ok {
			text.WriteString("{" + name + "}")
			i += len("{{}}") + len(name)
		} else if name, ok := enclosedName(source[i:], "{", "}"); ok && isPlaceholder(source[:i], name, schema) {
			e.text = append(e.text, text.String())
			e.names = append(e.names, name)
			text.Reset()
			i += len("{}") + len(name)
		} else {
			text.WriteByte(source[i])
			i++
		}
	}
	e.text = append(e.text, text.String())
	return e
}

// isPlaceholder reports whether {name} is a placeholder, given the text before
// it. Forms such as @{upstream}, ^{commit}, ${HOME} and %{http_code} are other
// programs' syntax, so they count only if the schema declares the name.
func isPlaceholder(before, name string, schema *tool.Schema) bool {
	foreign := before != "" && strings.ContainsAny(before[len(before)-1:], "@^$%")
	return !foreign || schema != nil && schema.Declares(name)
}

// enclosedName returns the name that s begins with, between left and right.
func enclosedName(s, left, right string) (name string, ok bool) {
	if s, ok = strings.CutPrefix(s, left); !ok {
		return "", false
	}
	name, _, ok = strings.Cut(s, right)
	return name, ok && isName(name)
}

func isName(s string) bool {
	for i, r := range s {
		if !isLetter(r) && r != '_' && (i == 0 || !isDigit(r) && r != '-') {
			return false
		}
	}
	return s != ""
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }

// placeholders lists the names in order, without repeats.
func (t template) placeholders() []string {
	var names []string
	for _, e := range t {
		for _, name := range e.names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// schema allows an optional string for each placeholder, and nothing else.
func (t template) schema() *tool.Schema {
	properties := t.placeholders()
	for i, name := range properties {
		properties[i] = `"` + name + `":{"type":"string"}` // a name needs no escaping
	}
	return tool.NewSchema(`{"type":"object","properties":{` + strings.Join(properties, ",") + `},"additionalProperties":false}`)
}

// expand fills the placeholders from a JSON object. Its errors are failures
// for the caller.
func (t template) expand(arguments json.RawMessage) ([]string, error) {
	var args map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &args); err != nil {
		return nil, tool.Fail(tool.InvalidValue, "the arguments must be an object", err)
	}
	var argv []string
	for _, e := range t {
		words, err := e.expand(args)
		if err != nil {
			return nil, err
		}
		argv = append(argv, words...)
	}
	return argv, nil
}

// misplaced reports whether the named argument would miss its place in argv.
// That happens if the template has placeholders but leaves this argument out,
// or if an earlier operand is absent. For example, grep {pattern} {path} takes
// the path for the pattern when it is given only a path.
func (t template) misplaced(name string, args map[string]json.RawMessage) bool {
	placed := false
	shifted := false // an earlier operand is absent, so later ones move up
	for _, e := range t {
		words, _ := e.expand(args) // a value that it refuses stops the whole call
		if slices.Contains(e.names, name) {
			placed = true
			if len(words) == 0 || shifted {
				return true
			}
		}
		switch {
		case len(e.names) == 0 && e.text[0] == "--":
			shifted = false
		case len(words) == 0 && !strings.HasPrefix(e.text[0], "-"):
			shifted = true
		}
	}
	return !placed && len(t.placeholders()) > 0
}

// expand returns the element's words: none if an argument is absent, and one
// for each item if the whole element stands for a list.
func (e element) expand(args map[string]json.RawMessage) ([]string, error) {
	values := make([]json.RawMessage, len(e.names))
	for i, name := range e.names {
		values[i] = args[name]
		if values[i] == nil || string(values[i]) == "null" {
			return nil, nil
		}
	}

	var items []json.RawMessage
	if !e.isLonePlaceholder() || json.Unmarshal(values[0], &items) != nil {
		word, err := e.fill(values...)
		return []string{word}, err
	}
	words := make([]string, len(items))
	for i, item := range items {
		var err error
		if words[i], err = e.fill(item); err != nil {
			return nil, err
		}
	}
	return words, nil
}

// isLonePlaceholder reports whether the element is one placeholder and nothing else.
func (e element) isLonePlaceholder() bool {
	return len(e.names) == 1 && e.text[0] == "" && e.text[1] == ""
}

// fill puts one value in each placeholder. It refuses values that the program
// would read as an option.
func (e element) fill(values ...json.RawMessage) (string, error) {
	pieces := []string{e.text[0]}
	for i, value := range values {
		text, ok := scalarText(value)
		if !ok {
			return "", tool.Fail(tool.InvalidValue, "a value must be a string, a number or a boolean", inArgument(e.names[i]))
		}
		if strings.ContainsRune(text, 0) {
			return "", tool.Fail(tool.InvalidValue, "a value must not hold a NUL character", inArgument(e.names[i]))
		}
		pieces = append(pieces, text, e.text[i+1])
	}
	word := strings.Join(pieces, "")
	// Counting the dashes also keeps -{lines} from becoming --output=file.
	if leadingDashes(word) > leadingDashes(e.text[0]) {
		return "", tool.Fail(tool.InvalidValue, `a value must not begin with "-", since it would be read as an option`, inArgument(e.names[0]))
	}
	return word, nil
}

func inArgument(name string) error { return fmt.Errorf("in the argument %q", name) }

func leadingDashes(s string) int { return len(s) - len(strings.TrimLeft(s, "-")) }

// scalarText returns the text of a JSON string, boolean or number.
func scalarText(value json.RawMessage) (text string, ok bool) {
	switch value[0] {
	case '{', '[', 'n':
		return "", false
	case '"':
		err := json.Unmarshal(value, &text)
		return text, err == nil
	}
	// A schema accepts 5.0 and 1e3 as integers, but few programs do, so whole
	// numbers are written plainly.
	const maxExactInteger = 1 << 53
	if f, err := strconv.ParseFloat(string(value), 64); err == nil && f == math.Trunc(f) && math.Abs(f) < maxExactInteger {
		return strconv.FormatInt(int64(f), 10), true
	}
	return string(value), true
}
