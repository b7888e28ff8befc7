package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/mcpserve/internal/edit"
	"openprogram.internal/mcptoken"
)

const (
	entryName   = "mcp-serve"
	stateDirVar = "OPENPROGRAM_MCP_STATE_DIR"
	// Claude Code keeps its history in the same file as its entries.
	maxFileSize = 128 << 20
)

// An entry is the server's place in a host's config, and what was there when
// the config was read.
type entry struct {
	Host
	doc      *edit.Document
	original []byte

	argv      []string
	token     string
	stateDir  string // This is the variable's value; a flag overrides it.
	forwarded []string
	timeout   float64
}

// read takes a file that does not exist for an empty one.
func (h Host) read(file string) (*entry, error) {
	if !filepath.IsAbs(file) {
		return nil, errors.New("the home directory is unknown; set HOME to an absolute path")
	}
	data, err := edit.ReadFile(file, maxFileSize)
	if target, _ := os.Readlink(file); errors.Is(err, fs.ErrNotExist) && target != "" {
		return nil, fmt.Errorf("%s links to %s, which does not exist; fix or remove the link", file, target)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read: %w; it must be a text file that you can read", file, err)
	}
	e, err := h.parse(data)
	if err != nil {
		return e, fmt.Errorf("%s was left alone, as %w; correct it, and run `mcp-serve connect %s`", file, err, h.Name)
	}
	return e, nil
}

func (h Host) parse(data []byte) (e *entry, err error) {
	e = &entry{Host: h, original: data}
	if e.doc, err = edit.Parse(h.layout.syntax, data); err != nil {
		return e, err
	}
	if e.doc.Has(e.key("url")...) {
		return e, fmt.Errorf("its entry %q is some other server's, with a url", entryName)
	}
	return e, cmp.Or(
		e.readArgv(),
		e.doc.Get(&e.token, e.envKey(mcptoken.EnvVar)...),
		e.doc.Get(&e.stateDir, e.envKey(stateDirVar)...),
		e.doc.Get(&e.forwarded, e.key("env_vars")...),
		e.doc.Get(&e.timeout, e.key(h.layout.timeout)...),
	)
}

func (e *entry) readArgv() error {
	if e.layout.joinsArgs {
		return e.doc.Get(&e.argv, e.key("command")...)
	}
	var command string
	err := cmp.Or(e.doc.Get(&command, e.key("command")...), e.doc.Get(&e.argv, e.key("args")...))
	e.argv = slices.Insert(e.argv, 0, command)
	return err
}

func (e *entry) key(below ...string) []string {
	return append([]string{e.layout.section, entryName}, below...)
}

func (e *entry) envKey(variable string) []string { return e.key(e.layout.env, variable) }

func (e *entry) exists() bool { return e.doc.Has(e.key()...) }

func (e *entry) changed() bool { return !slices.Equal(e.doc.Bytes(), e.original) }

func (e *entry) command() string {
	if len(e.argv) == 0 {
		return ""
	}
	return e.argv[0]
}

func (e *entry) flags() flags { return e.argv[min(1, len(e.argv)):] }

// isWrapped reports whether the entry starts the server through a program of
// the owner's, such as one that fetches keys.
func (e *entry) isWrapped(s Server) bool {
	command := e.command()
	ours := slices.Contains([]string{entryName, filepath.Base(s.Command)}, filepath.Base(command)) || edit.SameFile(command, s.Command)
	gone := command == "" || filepath.IsAbs(command) && !exists(command)
	return !ours && !gone
}

// fetchesToken reports whether the owner has the host fill the token in, which
// keeps it out of the file.
func (e *entry) fetchesToken() bool {
	return e.expandsIn(e.token) || e.token == "" && slices.Contains(e.forwarded, mcptoken.EnvVar)
}

func (h Host) expandsIn(word string) bool {
	return slices.ContainsFunc(h.expands, func(start string) bool { return strings.Contains(word, start) })
}

// namedStateDir is empty if the entry relies on the default.
func (e *entry) namedStateDir() string {
	fromFlag, _, _ := e.flags().find("state-dir")
	return cmp.Or(fromFlag, e.stateDir)
}

// otherStateDir returns the state directory that the entry uses, unless that
// is the server's.
func (e *entry) otherStateDir(s Server) string {
	if dir := e.namedStateDir(); e.exists() && !s.usesStateDir(dir) && (dir != "" || !e.isWrapped(s)) {
		return cmp.Or(dir, "the default state directory")
	}
	return ""
}

// flags are the server's arguments in an entry, as its owner may have spelt
// them: with one dash or two, and with a value behind "=" or in the next word.
type flags []string

// find returns the value of the named flag, and the words that spell it.
func (f flags) find(name string) (value string, from, to int) {
	for i, word := range slices.Backward(f) { // The last one counts.
		flag, value, joined := strings.Cut(word, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case joined || i+1 == len(f):
			return value, i, i + 1
		default:
			return f[i+1], i, i + 2
		}
	}
	return "", len(f), len(f)
}

func (f flags) has(name string) bool {
	_, from, to := f.find(name)
	return from < to
}

// with gives a flag its value, in place if the flag is there.
func (f flags) with(name, value string) flags {
	old, from, to := f.find(name)
	if old == value {
		return f
	}
	return slices.Concat(f[:from], flags{"--" + name, value}, f[to:])
}

func (f flags) without(name string) flags {
	_, from, to := f.find(name)
	return slices.Concat(f[:from], f[to:])
}

// withoutWords removes a run of exactly these words.
func (f flags) withoutWords(words flags) flags {
	for i := 0; i+len(words) <= len(f); i++ {
		if slices.Equal(f[i:i+len(words)], words) {
			return slices.Concat(f[:i], f[i+len(words):])
		}
	}
	return f
}
