package config

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tailscale/hujson"

	"openprogram.internal/mcpserve/internal/suggest"
)

// A node is a value in the file, with the position at which to report its
// errors. The node for an absent key has no value, and takes the position of
// its nearest ancestor.
type node struct {
	src    *source
	value  *hujson.Value
	offset int
	path   string // such as "agents.main.model"
}

func (n node) present() bool { return n.value != nil }

// members yields an object's keys and values in file order.
func (n node) members() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		if !n.present() || n.value.Value.Kind() != '{' {
			return
		}
		members := n.value.Value.(*hujson.Object).Members
		for i := range members {
			key := unquote(&members[i].Name)
			if !yield(key, node{n.src, &members[i].Value, members[i].Name.StartOffset, n.pathTo(key)}) {
				return
			}
		}
	}
}

// elements yields a list's indexes and values.
func (n node) elements() iter.Seq2[int, node] {
	return func(yield func(int, node) bool) {
		if !n.present() || n.value.Value.Kind() != '[' {
			return
		}
		elements := n.value.Value.(*hujson.Array).Elements
		for i := range elements {
			if !yield(i, node{n.src, &elements[i], elements[i].StartOffset, n.path}) {
				return
			}
		}
	}
}

func (n node) get(key string) node {
	for name, member := range n.members() {
		if name == key {
			return member
		}
	}
	return node{src: n.src, offset: n.offset, path: n.pathTo(key)}
}

// pathTo returns the dotted path of one of n's keys, for use in messages.
func (n node) pathTo(key string) string {
	// A key such as "X-Key: abc" or "KEY=abc" may hold a secret, so it is not shown.
	if strings.ContainsAny(key, ":=") || strings.ContainsFunc(key, unicode.IsControl) || len(key) > maxNameLength || looksLikeKey(key) {
		key = "…"
	}
	if n.path == "" {
		return key
	}
	return n.path + "." + key
}

// errorf returns an error at n's line. By convention the message says what is
// wrong and then, after a semicolon, how to fix it.
func (n node) errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if n.path != "" {
		message = n.path + ": " + message
	}
	return n.src.errorAt(n.offset, message)
}

// checkRepeats refuses a key that one object has twice, at any depth.
func (n node) checkRepeats() error {
	seen := map[string]bool{}
	for key, member := range n.members() {
		if seen[key] {
			return member.errorf("this key is repeated; merge the two, or remove one")
		}
		seen[key] = true
		if err := member.checkRepeats(); err != nil {
			return err
		}
	}
	for _, element := range n.elements() {
		if err := element.checkRepeats(); err != nil {
			return err
		}
	}
	return nil
}

func unquote(v *hujson.Value) string {
	literal := v.Value.(hujson.Literal)
	if text := string(literal[1 : len(literal)-1]); !strings.Contains(text, `\`) {
		return text
	}
	return literal.String()
}

// didYouMean suggests the known word that is closest to word, or else lists the
// known words.
func didYouMean[S ~string](word S, known []S) string {
	const maxListed = 20
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
	}
	listed := names
	if len(names) > maxListed {
		listed = slices.Concat(names[:maxListed], []string{"…"})
	}
	return suggest.Hint(string(word), names, "use one of "+strings.Join(listed, ", "))
}

// A decodable is a type that reads and checks its own value in the file.
type decodable interface {
	decodeFrom(node) error
}

// decode fills what target points to. A struct's keys are its fields' `key`
// tags, matched exactly, and no type is coerced. Errors never quote a value.
func (n node) decode(target any) error {
	if custom, ok := target.(decodable); ok {
		return custom.decodeFrom(n)
	}
	v := reflect.ValueOf(target).Elem()
	switch v.Kind() {
	case reflect.String:
		if err := n.expect('"'); err != nil {
			return err
		}
		v.SetString(unquote(n.value))
		return nil
	case reflect.Bool:
		v.SetBool(n.value.Value.Kind() == 't')
		if v.Bool() {
			return nil
		}
		return n.expect('f')
	case reflect.Slice:
		return n.decodeList(v)
	case reflect.Map:
		return n.decodeMap(v)
	default:
		return n.decodeStruct(v)
	}
}

func (n node) decodeList(list reflect.Value) error {
	if err := n.expect('['); err != nil {
		return err
	}
	length := len(n.value.Value.(*hujson.Array).Elements)
	list.Set(reflect.MakeSlice(list.Type(), length, length))
	for i, element := range n.elements() {
		if err := element.decode(list.Index(i).Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}

func (n node) decodeMap(m reflect.Value) error {
	if err := n.expect('{'); err != nil {
		return err
	}
	m.Set(reflect.MakeMap(m.Type()))
	for key, member := range n.members() {
		value := reflect.New(m.Type().Elem())
		if err := member.decode(value.Interface()); err != nil {
			return err
		}
		m.SetMapIndex(reflect.ValueOf(key), value.Elem())
	}
	return nil
}

func (n node) decodeStruct(s reflect.Value) error {
	if err := n.expect('{'); err != nil {
		return err
	}
	keys := keysOf(s.Type())
	for key, member := range n.members() {
		i := slices.Index(keys, key)
		if i < 0 {
			return member.errorf("unknown key; %s", hintForKey(key, s.Type()))
		}
		if err := member.decode(s.Field(i).Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}

func keysOf(t reflect.Type) []string {
	keys := make([]string, t.NumField())
	for i := range keys {
		keys[i] = t.Field(i).Tag.Get("key")
	}
	return keys
}

// hintForKey suggests a fix for a key that the struct t does not have. The key
// may be misspelt, or belong one level further down.
func hintForKey(key string, t reflect.Type) string {
	if _, misspelt := suggest.Closest(key, keysOf(t)); !misspelt {
		for field := range t.Fields() {
			section, place := field.Type, strconv.Quote(field.Tag.Get("key"))
			if section.Kind() == reflect.Map {
				section, place = section.Elem(), "an entry of "+place
			}
			if section.Kind() == reflect.Struct && slices.Contains(keysOf(section), key) {
				return "move it inside " + place
			}
		}
	}
	return didYouMean(key, keysOf(t))
}

// expect returns an error unless n is of the wanted kind. hujson names a kind
// by its first character, and a number by '0'.
func (n node) expect(want hujson.Kind) error {
	got := n.value.Value.Kind()
	if got == want {
		return nil
	}
	found, _ := describe(got)
	wanted, fix := describe(want)
	if got == 'n' {
		fix = "leave it out, or " + fix
	}
	return n.errorf("found %s where %s belongs; %s", found, wanted, fix)
}

func describe(kind hujson.Kind) (noun, howToWrite string) {
	switch kind {
	case '"':
		return "a string", "write one value in double quotes"
	case '0':
		return "a number", "write digits, without quotes"
	case '[':
		return "a list", "write it in square brackets: [ … ]"
	case '{':
		return "an object", `write it as { "key": … }`
	case 'n':
		return "null", ""
	}
	return "true or false", "write one of them, without quotes"
}

func (n node) wholeNumber(least, most int) (int, error) {
	if err := n.expect('0'); err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(string(n.value.Value.(hujson.Literal)), 64)
	if err != nil || f != math.Trunc(f) || f < float64(least) || f > float64(most) {
		return 0, n.errorf("this number is out of range; use a whole number from %d to %d", least, most)
	}
	return int(f), nil
}

// A count is positive, so zero means that the file gives none.
type count int

func (c *count) decodeFrom(n node) error {
	i, err := n.wholeNumber(1, math.MaxInt32)
	*c = count(i)
	return err
}

// A days value is a count of days that is small enough for a [time.Duration].
type days int

func (d *days) decodeFrom(n node) error {
	i, err := n.wholeNumber(1, 36500)
	*d = days(i)
	return err
}

// A parallelism is a count of turns that leaves a server room for others.
type parallelism int

func (p *parallelism) decodeFrom(n node) error {
	i, err := n.wholeNumber(1, 32)
	*p = parallelism(i)
	return err
}

type exitCodes []int

func (c *exitCodes) decodeFrom(n node) error {
	if err := n.expect('['); err != nil {
		return err
	}
	for _, element := range n.elements() {
		code, err := element.wholeNumber(0, 255)
		if err != nil {
			return err
		}
		*c = append(*c, code)
	}
	if len(*c) == 0 {
		return n.errorf("with no exit code the command could never succeed; list one, such as 0")
	}
	return nil
}

// A duration is positive, so zero means that the file gives none.
type duration time.Duration

func (d *duration) decodeFrom(n node) error {
	if n.value.Value.Kind() == '"' {
		if parsed, err := time.ParseDuration(unquote(n.value)); err == nil && parsed > 0 {
			*d = duration(parsed)
			return nil
		}
	}
	return n.errorf(`this is not a positive duration; write a number and a unit in quotes, such as "90s", "10m" or "1h30m"`)
}

// A rawObject is an object that is passed on as standard JSON, with its keys
// unchecked.
type rawObject json.RawMessage

func (r *rawObject) decodeFrom(n node) error {
	if err := n.expect('{'); err != nil {
		return err
	}
	standard := n.value.Clone()
	standard.Minimize()
	*r = standard.Pack()
	return nil
}
