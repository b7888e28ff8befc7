// Package gitrules says which paths git's ignore files exclude, in [Rules],
// and which its attributes put under an encrypting filter, in [Attributes]. It
// needs neither git nor a repository. Every path is absolute and clean.
package gitrules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/worktree"
)

// The names by which a directory adds to the rules.
const (
	ignoreFile     = ".gitignore"
	attributesFile = ".gitattributes"
	gitDir         = ".git"
)

// Rules are the ignore files in force in one directory, nearest first. They
// are immutable, and nil ignores nothing.
type Rules struct {
	outer    *Rules
	prefix   string // the directory that the patterns are relative to, with a slash
	patterns []pattern
	spell    func(string) string // puts a path in the form that the patterns are in
}

// At returns the rules in force in dir, including those of the directories
// above it in the same repository. If these exclude dir itself they are left
// out, since they could only say that everything in it is ignored.
func (g *Global) At(dir string) (*Rules, error) {
	for tree := range worktree.Above(dir) {
		return g.descend(tree.Dir, dir)
	}
	rules, err := g.withExcludes(nil, dir, worktree.GitDirs{})
	if err != nil {
		return nil, err
	}
	return rules.withIgnoreFile(dir)
}

// descend enters each directory from the top of a work tree down to dir.
func (g *Global) descend(top, dir string) (*Rules, error) {
	rules, err := g.Enter(nil, top)
	for name := range strings.FieldsFuncSeq(dir[len(top):], func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		top = filepath.Join(top, name)
		if rules.Ignore(top, true) {
			return g.Enter(nil, dir)
		}
		rules, err = g.Enter(rules, top)
	}
	return rules, err
}

// AddsRules reports whether a directory with an entry of this name may have
// rules or attributes of its own. For one with no such entry, [Global.Enter]
// changes nothing.
func AddsRules(name string) bool {
	return strings.EqualFold(name, ignoreFile) || strings.EqualFold(name, attributesFile) || strings.EqualFold(name, gitDir)
}

// Enter returns the rules in force in dir, given those of its parent. It
// fails if an ignore file is there but cannot be read.
func (g *Global) Enter(r *Rules, dir string) (*Rules, error) {
	repo, err := worktree.Follow(dir) // A false lead can only hide more.
	if err == nil && repo.Common != "" {
		r, err = g.withExcludes(r, dir, repo)
	}
	if err != nil {
		return nil, err
	}
	return r.withIgnoreFile(dir)
}

// withExcludes adds the ignore files that lie outside the work tree at top.
func (g *Global) withExcludes(r *Rules, top string, repo worktree.GitDirs) (*Rules, error) {
	settings, err := g.settings(top, repo)
	if err != nil {
		return nil, err
	}
	files := append(g.defaults("ignore"), settings.ignoreFiles...)
	if repo.Common != "" {
		files = append(files, filepath.Join(repo.Common, "info", "exclude"))
	}
	for _, file := range files {
		content, err := readFollowing(file)
		if err != nil {
			return nil, err
		}
		r = r.with(content, top)
	}
	return r, nil
}

// withIgnoreFile does not follow a .gitignore that is a symlink, as git does not.
func (r *Rules) withIgnoreFile(dir string) (*Rules, error) {
	content, err := readRegular(filepath.Join(dir, ignoreFile), os.Lstat)
	if err != nil {
		return nil, err
	}
	return r.with(content, dir), nil
}

// Ignore reports whether path, an entry of the directory in which r is in
// force, is excluded.
func (r *Rules) Ignore(path string, isDir bool) bool {
	for ; r != nil; r = r.outer {
		rel := r.spell(path[len(r.prefix):])
		base := rel[strings.LastIndexByte(rel, '/')+1:]
		for _, p := range slices.Backward(r.patterns) {
			if p.matches(rel, base, isDir) {
				return !p.negated
			}
		}
	}
	return false
}

func (r *Rules) with(content, dir string) *Rules {
	if content == "" {
		return r
	}
	content = strings.TrimPrefix(content, "\ufeff")
	inner := &Rules{outer: r, prefix: strings.TrimSuffix(dir, "/") + "/"}
	if !ignoresCase(dir) {
		inner.spell, inner.patterns = bytewise, parse(bytewise(content))
		return inner
	}
	// Where "BUILD/x" opens "build/x", it must be ignored like "build/x".
	inner.spell, inner.patterns = fold, parse(content)
	for i := range inner.patterns {
		inner.patterns[i].glob = fold(inner.patterns[i].glob)
	}
	return inner
}
