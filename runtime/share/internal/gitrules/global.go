package gitrules

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/worktree"
)

// maxConfigs bounds the work that a repository's includes can cause.
const maxConfigs = 64

// Global says where the user's own git settings are. The zero value has none.
//
// Git obeys one global ignore file, and one of attributes. Here each one that
// the settings name applies, whatever the condition on its include, because a
// host may strip the variables by which git chooses, and so that a repository's
// own settings cannot uncover what the user's hide.
type Global struct {
	home             string
	dirs             []string // that hold git's default files
	configs          []string // in git's order, the weakest first
	systemAttributes string
}

// FindGlobal reads no file.
func FindGlobal(getenv func(string) string) *Global {
	g := &Global{
		home:             getenv("HOME"),
		configs:          []string{cmp.Or(getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")},
		systemAttributes: "/etc/gitattributes",
	}
	for _, dir := range slices.Compact([]string{filepath.Join(g.home, ".config"), getenv("XDG_CONFIG_HOME")}) {
		if filepath.IsAbs(dir) {
			g.dirs = append(g.dirs, filepath.Join(dir, "git"))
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

// defaults lists the files of this name that git reads without being told to.
func (g *Global) defaults(name string) (files []string) {
	for _, dir := range g.dirs {
		if file := filepath.Join(dir, name); isThere(file) {
			files = append(files, file)
		}
	}
	return files
}

// isThere is false for a default file that is out of reach. Under another
// user's HOME, git goes on without them too.
func isThere(file string) bool {
	_, err := os.Stat(file)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)
}

// settings are what the config files say, taken together.
type settings struct {
	ignoreFiles, attributesFiles []string // They need not exist.
	ignoreCase                   bool
}

// settings reads the user's config files, and those of the work tree at top.
func (g *Global) settings(top string, repo worktree.GitDirs) (all settings, err error) {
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
		for key, value := range parseConfig(content) {
			switch key {
			case "core.excludesfile":
				all.ignoreFiles = append(all.ignoreFiles, g.expand(top, value))
			case "core.attributesfile":
				all.attributesFiles = append(all.attributesFiles, g.expand(top, value))
			case "core.ignorecase":
				all.ignoreCase = all.ignoreCase || !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
			case "include.path", "includeif.path":
				err = cmp.Or(err, read(g.expand(filepath.Dir(config), value)))
			}
		}
		return err
	}
	configs := g.configs
	if repo.Common != "" {
		configs = append(slices.Clip(configs), filepath.Join(repo.Common, "config"), filepath.Join(repo.Own, "config.worktree"))
	}
	for _, config := range configs {
		err = cmp.Or(err, read(config))
	}
	return all, err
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

// parseConfig yields each key that has a value, as "section.name" in lower
// case and without any subsection.
func parseConfig(content string) iter.Seq2[string, string] {
	content = strings.ReplaceAll(strings.TrimPrefix(content, "\ufeff"), "\r\n", "\n")
	return func(yield func(key, value string) bool) {
		var section string
		for line := range strings.Lines(strings.ReplaceAll(content, "\\\n", "")) {
			line = strings.TrimSpace(line)
			if header, ok := strings.CutPrefix(line, "["); ok {
				section, line, _ = strings.Cut(header, "]")
				section, _, _ = strings.Cut(section, " ")
			}
			name, written, hasValue := strings.Cut(line, "=")
			if !hasValue {
				written = "true"
			}
			if value := unquoteValue(written); value != "" && !yield(strings.ToLower(section+"."+strings.TrimSpace(name)), value) {
				return
			}
		}
	}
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
