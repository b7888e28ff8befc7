package edit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// JSON is JSON that may have comments and trailing commas. An edit adds neither
// to a file, so one that was strict stays so.
type JSON struct{}

func (JSON) decode(t text) (text, map[string]any, error) {
	root, err := parseJSON(t)
	if err != nil {
		completed := t.endLine()
		completed = completed.insert(len(completed), "{}\n")
		if _, still := parseJSON(completed); still == nil { // There were only comments.
			return completed, nil, nil
		}
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // The error has no fields.
		return t, nil, syntaxError("JSON", line, column)
	}
	root.Standardize()
	var values map[string]any
	if err := json.Unmarshal(root.Pack(), &values); err != nil || values == nil {
		return t, nil, errors.New("it is not a JSON object")
	}
	return t, values, nil
}

// parseJSON ends the last line, as hujson wants of one that holds a comment.
func parseJSON(t text) (hujson.Value, error) { return hujson.Parse([]byte(t + "\n")) }

func (JSON) set(t text, keys []string, v value) text {
	root, _ := parseJSON(t)
	at, missing := descend(&root, keys)
	if len(missing) > 0 && at.Value.Kind() == '{' {
		return t.addMember(at, literal(missing[0])+": "+t.nest(missing[1:], v.spell(nil, "")))
	}
	indent := t.indentAt(at.StartOffset)
	if len(missing) > 0 { // An object takes the place of a null.
		return t.splice(at.StartOffset, at.EndOffset, indented(t.nest(missing, v.spell(nil, "")), indent))
	}
	return t.splice(at.StartOffset, at.EndOffset, v.spell(commentsIn(at), indent))
}

// nest wraps a value in one object for each key.
func (t text) nest(keys []string, value string) string {
	for _, key := range slices.Backward(keys) {
		value = indented("{\n"+literal(key)+": "+value, t.indentStep()) + "\n}"
	}
	return value
}

// indented indents every line but the first.
func indented(lines, indent string) string { return strings.ReplaceAll(lines, "\n", "\n"+indent) }

// indentStep is the indent of the first key that has one.
func (t text) indentStep() string {
	for line := range strings.Lines(string(t)) {
		if indent := text(line).indentAt(0); indent != "" && strings.HasPrefix(line[len(indent):], `"`) {
			return indent
		}
	}
	return "  "
}

// AddMember returns data with a member appended to one of its objects, laid out
// like its neighbours.
func AddMember(data []byte, object *hujson.Value, member string) []byte {
	return []byte(text(data).addMember(object, member))
}

func (t text) addMember(object *hujson.Value, member string) text {
	members, brace := membersOf(object), object.EndOffset-1
	if len(members) == 0 {
		outer := t.indentAt(object.StartOffset)
		line := indented("\n"+member, outer+t.indentStep()) + "\n"
		if t.startsLine(brace) {
			return t.insert(t.lineStart(brace), line[1:])
		}
		return t.insert(brace, line+outer)
	}
	last := members[len(members)-1]
	return t.addAfter(last.Value, t.indentAt(last.Name.StartOffset), brace, member)
}

// AddElement returns data with an element appended to one of its lists.
func AddElement(data []byte, list *hujson.Value, element string) []byte {
	t, elements, bracket := text(data), list.Value.(*hujson.Array).Elements, list.EndOffset-1
	switch {
	case len(elements) > 0:
		last := elements[len(elements)-1]
		return []byte(t.addAfter(last, t.indentAt(last.StartOffset), bracket, element))
	case t.startsLine(bracket):
		return []byte(t.insert(t.lineStart(bracket), t.indentAt(bracket)+t.indentStep()+element+"\n"))
	}
	return []byte(t.insert(bracket, element))
}

// addAfter puts an item behind the last value of an object or a list. The item
// gets a line of its own if the closing bracket has one.
func (t text) addAfter(last hujson.Value, indent string, bracket int, item string) text {
	item = indented(item, indent)
	switch {
	case !t.startsLine(bracket):
		return t.insert(last.EndOffset, ", "+item)
	case hasTrailingComma(last):
		return t.insert(t.lineStart(bracket), indent+item+",\n")
	}
	return t.insert(t.lineStart(bracket), indent+item+"\n").insert(last.EndOffset, ",")
}

func (JSON) remove(t text, keys []string) text {
	root, _ := parseJSON(t)
	object, _ := descend(&root, keys[:len(keys)-1])
	members := membersOf(object)
	i := lastMember(members, keys[len(keys)-1])
	from, to := members[i].Name.StartOffset, members[i].Value.EndOffset
	dropCommaAfter := func(t text, m hujson.ObjectMember) text {
		comma := m.Value.EndOffset + len(m.Value.AfterExtra)
		return t.splice(comma, comma+1, "")
	}
	switch {
	case i < len(members)-1 || hasTrailingComma(members[i].Value):
		return dropCommaAfter(t, members[i]).cut(from, to)
	case i > 0:
		return dropCommaAfter(t.cut(from, to), members[i-1])
	}
	return t.cut(from, to)
}

// descend follows keys as far as it can, and returns those that are left.
func descend(at *hujson.Value, keys []string) (*hujson.Value, []string) {
	for ; len(keys) > 0; keys = keys[1:] {
		members := membersOf(at)
		i := lastMember(members, keys[0])
		if i < 0 {
			break
		}
		at = &members[i].Value
	}
	return at, keys
}

func membersOf(v *hujson.Value) []hujson.ObjectMember {
	if object, ok := v.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

// lastMember finds the member that counts when a key is repeated, or returns -1.
func lastMember(members []hujson.ObjectMember, key string) int {
	for i, member := range slices.Backward(members) {
		if member.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

func hasTrailingComma(last hujson.Value) bool { return last.AfterExtra != nil }

func commentsIn(v *hujson.Value) (comments []string) {
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		return nil
	}
	var gaps []hujson.Extra
	for _, element := range list.Elements {
		gaps = append(gaps, element.BeforeExtra, element.AfterExtra)
	}
	for _, gap := range append(gaps, list.AfterExtra) {
		if comment := strings.TrimSpace(string(gap)); comment != "" {
			comments = append(comments, comment)
		}
	}
	return comments
}
