package gitignore

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxConfigs bounds the work that a repository's includes can cause.
const maxConfigs = 64

// Global says where the user's own git settings are. The zero value has none.
//
// Git obeys one global ignore file. Here each one that the settings name
// applies, whatever the condition on its include, because a host may strip the
// variables by which git chooses, and so that a repository's own settings
// cannot uncover what the user's hide.
type Global struct {
	home     string
	defaults []string // ignore files
	configs  []string // in git's order, the weakest first
}

// FindGlobal reads no file.
func FindGlobal(getenv func(string) string) *Global {
	g := &Global{home: getenv("HOME"), configs: []string{cmp.Or(getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")}}
	for _, dir := range slices.Compact([]string{filepath.Join(g.home, ".config"), getenv("XDG_CONFIG_HOME")}) {
		if filepath.IsAbs(dir) {
			g.defaults = append(g.defaults, filepath.Join(dir, "git", "ignore"))
			g.configs = append(g.configs, filepath.Join(dir, "git", "config"))
		}
	}
	for _, file := range []string{filepath.Join(g.home, ".gitconfig"), getenv("GIT_CONFIG_GLOBAL")} {
		if filepath.IsAbs(file) {
			g.configs = append(g.configs, file)
		}
	}
	return g
}

// ignoreFiles lists the global ignore files for the work tree at top, whose
// own config files are given. They need not exist.
func (g *Global) ignoreFiles(top string, ownConfigs []string) ([]string, error) {
	// Under another user's HOME, git goes on without the default files.
	files := slices.DeleteFunc(slices.Clone(g.defaults), func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	})
	seen := map[string]bool{}
	var read func(config string) error
	read = func(config string) error {
		if seen[config] || len(seen) == maxConfigs {
			return nil
		}
		seen[config] = true
		content, err := readFollowing(config)
		if errors.Is(err, fs.ErrPermission) {
			return nil // Git passes over such a file too.
		}
		for _, s := range parseConfig(content) {
			if s.key == excludesFileKey {
				files = append(files, g.expand(top, s.value))
			} else if err := read(g.expand(filepath.Dir(config), s.value)); err != nil {
				return err
			}
		}
		return err
	}
	for _, config := range slices.Concat(g.configs, ownConfigs) {
		if err := read(config); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (g *Global) expand(from, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(g.home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(from, path)
}

const excludesFileKey = "core.excludesfile"

// A setting is one line of a git config file.
type setting struct {
	key   string // "section.name" in lower case, without any subsection
	value string
}

// parseConfig returns only the settings that lead to ignore files, since the
// others may hold credentials.
func parseConfig(content string) (settings []setting) {
	content = strings.ReplaceAll(strings.TrimPrefix(content, "\ufeff"), "\r\n", "\n")
	var section string
	for line := range strings.Lines(strings.ReplaceAll(content, "\\\n", "")) {
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			section, line, _ = strings.Cut(header, "]")
			section, _, _ = strings.Cut(section, " ")
		}
		name, written, _ := strings.Cut(line, "=")
		switch key := strings.ToLower(section + "." + strings.TrimSpace(name)); key {
		case excludesFileKey, "include.path", "includeif.path":
			if value := unquoteValue(written); value != "" {
				settings = append(settings, setting{key, value})
			}
		}
	}
	return settings
}

// unquoteValue drops a value's quotation marks, escapes and comment.
func unquoteValue(written string) string {
	var value []byte
	quoted := false
	for i := 0; i < len(written); i++ {
		switch c := written[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(written):
			i++
			value = append(value, written[i])
		case (c == '#' || c == ';') && !quoted:
			return strings.TrimSpace(string(value))
		default:
			value = append(value, c)
		}
	}
	return strings.TrimSpace(string(value))
}
