package config

import (
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"

	"openprogram.internal/mcpserve/internal/suggest"
)

// A node is a place in the file, which errors are reported at. One that the
// file leaves out has no value, and the position of its nearest ancestor.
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

func (n node) pathTo(key string) string {
	// A whole header or assignment, written where its name belongs, holds a value.
	if strings.ContainsAny(key, ":=") || strings.ContainsFunc(key, unicode.IsControl) || len(key) > maxNameLength || looksLikeKey(key) {
		key = "…"
	}
	if n.path == "" {
		return key
	}
	return n.path + "." + key
}

// errorf reports what is wrong here, and after a semicolon the mend.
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

// didYouMean is the mend for a word that is not among the known ones.
func didYouMean[S ~string](word S, known []S) string {
	const worthListing = 20
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
	}
	if closest, ok := suggest.Closest(string(word), names); ok {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	if len(names) > worthListing {
		names = append(names[:worthListing], "…")
	}
	return "use one of " + strings.Join(names, ", ")
}
