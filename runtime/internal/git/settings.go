package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A setting is one line of git's config. Git gives the first and last parts of
// the key in lower case.
type setting struct{ section, subsection, name, value string }

// kind is the key with a star for its subsection, as in "branch.*.merge".
func (s setting) kind() string {
	if s.subsection != "" {
		return s.section + ".*." + s.name
	}
	return s.section + "." + s.name
}

// isCarried reports whether the stand-in gets this setting. Those that it gets
// say how the data is to be read, and name no program, path or address.
func (s setting) isCarried() bool {
	switch s.kind() {
	case "extensions.objectformat", "extensions.refstorage", // how the repository is stored
		"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", // what counts as a change
		"core.ignorecase", "core.precomposeunicode", "core.trustctime", "core.checkstat",
		"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse", // what is left out of the work tree
		"branch.*.remote", "branch.*.merge", "remote.*.fetch": // what @{upstream} means
		return !strings.ContainsAny(s.subsection+s.value, "\"\\\n")
	}
	return false
}

// settings are the system's, the owner's and the repository's, in that order.
type settings []setting

// readSettings is the one time that git sees the real git directory. Listing
// the config acts on none of it.
func readSettings(ctx context.Context, program string, env []string, gitDir string) (settings, error) {
	list := command{
		argv: []string{program, "config", "--list", "-z"},
		env:  append(slices.Clone(env), "GIT_DIR="+gitDir),
		dir:  "/",
	}
	out, err := list.output(ctx)
	return parseSettings(out), err
}

func parseSettings(out string) (all settings) {
	for _, entry := range records(out) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		section, rest, _ := strings.Cut(key, ".")
		name := rest[strings.LastIndexByte(rest, '.')+1:]
		subsection := strings.TrimSuffix(strings.TrimSuffix(rest, name), ".")
		all = append(all, setting{section, subsection, name, value})
	}
	return all
}

// last returns the value in force for a kind of key, or "".
func (all settings) last(kind string) string {
	for _, s := range slices.Backward(all) {
		if s.kind() == kind {
			return s.value
		}
	}
	return ""
}

// config returns the text of the stand-in's config.
func (all settings) config() []byte {
	text := []byte("[core]\nrepositoryformatversion = 1\n")
	for _, s := range all {
		if !s.isCarried() {
			continue
		}
		header := s.section
		if s.subsection != "" {
			header += ` "` + s.subsection + `"`
		}
		text = fmt.Appendf(text, "[%s]\n%s = \"%s\"\n", header, s.name, s.value)
	}
	return text
}
