package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/suggest"
	"openprogram.internal/mcptoken"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
)

func (l *loader) addExposedTools(list node) {
	seen := map[string]bool{}
	for i, at := range list.elements() {
		name := l.doc.MCPServer.ExposedTools[i]
		if seen[name] {
			continue
		}
		seen[name] = true
		l.ExposedTools = append(l.ExposedTools, name)
		if !l.isTool(name) && len(l.Warnings) < maxWarnings {
			l.warnf(at, "there is no tool %q to expose; %s", name, l.hintForTool(name))
		}
	}
}

// addRules reads one of the lists "deny", "ask" and "allow". A rule that
// restricts may name its share in any letter case; one that allows may not.
func (l *loader) addRules(kind string, list node) error {
	rules, sameName := &l.Allow, func(a, b string) bool { return a == b }
	switch kind {
	case "deny":
		rules, sameName = &l.Deny, strings.EqualFold
	case "ask":
		rules, sameName = &l.Ask, strings.EqualFold
	}
	for _, at := range list.elements() {
		inProject := false
		rule, err := authority.ParseRule(unquote(at.value), func(prefix string) (string, error) {
			if name, _, _ := strings.Cut(prefix, "/"); sameName(name, share.ProjectName) && l.findShare(name, sameName) < 0 {
				inProject = true
				return "/" + prefix, nil // This stands in until the project is known.
			}
			return l.anchor(prefix, sameName)
		})
		if err != nil {
			return at.errorf("%v", err)
		}
		if !l.isTool(rule.Tool()) {
			return at.errorf("this rule is for an unknown tool, %q; %s", rule.Tool(), l.hintForTool(rule.Tool()))
		}
		if inProject {
			l.projectRules = append(l.projectRules, projectRule{list: kind, text: rule.String()})
		} else {
			*rules = append(*rules, rule)
		}
	}
	return nil
}

// anchor resolves the fixed start of a rule's glob, as an [authority.Anchor].
// It refuses a start that names no share, since a deny rule that matched
// nothing would leave the files open.
func (l *loader) anchor(prefix string, sameName func(a, b string) bool) (string, error) {
	path, err := mcptoken.ExpandHome(prefix, l.opts.Home)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		name, rest, _ := strings.Cut(path, "/")
		i := l.findShare(name, sameName)
		if i < 0 {
			shares := append(slices.Sorted(maps.Keys(l.doc.Shared)), share.ProjectName)
			hint := suggest.Hint(name, shares, "start with a share's name, project/, ~/ or /, or with **/ to match in any directory")
			return "", fmt.Errorf("the glob starts with %q, which is not a share; %s", name, hint)
		}
		path = filepath.Join(l.Shares[i].Dir, rest)
	}
	resolved, err := gate.RealPath(filepath.Clean(path))
	if err != nil {
		return "", fmt.Errorf("cannot resolve the start of the glob: %w; fix the path", err)
	}
	return resolved, nil
}

// findShare returns the index of a share, or -1. It prefers the exact name.
func (l *loader) findShare(name string, sameName func(a, b string) bool) int {
	if i := slices.IndexFunc(l.Shares, func(s share.Spec) bool { return s.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(l.Shares, func(s share.Spec) bool { return sameName(s.Name, name) })
}

// isTool reports whether name can be a tool. Any name is accepted after a
// configured upstream's prefix, since only a running upstream can list its
// tools.
func (l *loader) isTool(name string) bool {
	if prefix, bareName, ok := strings.Cut(name, tool.Separator); ok {
		_, configured := l.doc.Upstreams[prefix]
		return configured && isAlphanumericOr(bareName, "_-./:")
	}
	_, isCommand := l.doc.Commands[name]
	return isCommand || slices.Contains(l.opts.Builtins, name)
}

func (l *loader) hintForTool(name string) string {
	if strings.Contains(name, "*") {
		return "there are no wildcards, so name each tool"
	}
	known := slices.Clone(l.opts.Builtins)
	for _, spec := range l.Commands {
		known = append(known, spec.Name)
	}
	prefix, bareName, prefixed := strings.Cut(name, tool.Separator)
	for _, spec := range l.Upstreams {
		for _, labelled := range slices.Sorted(maps.Keys(spec.Capabilities)) {
			if labelled == name {
				return fmt.Sprintf("did you mean %q?", spec.Name+tool.Separator+name)
			}
			known = append(known, spec.Name+tool.Separator+labelled)
		}
	}
	if closest, ok := suggest.Closest(prefix, slices.Sorted(maps.Keys(l.doc.Upstreams))); ok && prefixed && closest != prefix {
		return fmt.Sprintf("did you mean %q?", closest+tool.Separator+bareName)
	}
	return suggest.Hint(name, known, "name a built-in tool, a command, or an upstream's tool as UPSTREAM__TOOL")
}

// A projectRule is a rule whose glob starts with project/. It means nothing
// until the project is known.
type projectRule struct {
	list string // "deny", "ask" or "allow"
	text string
}

// Policy returns the owner's rules for a project's real directory, which is
// empty if there is no project.
func (c *Config) Policy(projectDir string) *authority.Policy {
	p := &authority.Policy{Deny: slices.Clone(c.Deny), Ask: slices.Clone(c.Ask), Allow: slices.Clone(c.Allow), WorkingDirs: c.WorkingDirs}
	if projectDir == "" {
		return p
	}
	lists := map[string]*[]authority.Rule{"deny": &p.Deny, "ask": &p.Ask, "allow": &p.Allow}
	for _, r := range c.projectRules {
		// The text was parsed when the config was loaded, and this anchor cannot fail.
		rule, _ := authority.ParseRule(r.text, func(prefix string) (string, error) {
			_, rest, _ := strings.Cut(prefix, "/")
			path := filepath.Join(projectDir, rest)
			// A symlink in the project must not be able to widen what is allowed.
			if resolved, err := gate.RealPath(path); err == nil && r.list != "allow" {
				return resolved, nil
			}
			return path, nil
		})
		*lists[r.list] = append(*lists[r.list], rule)
	}
	return p
}
