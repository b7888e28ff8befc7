package gitrules

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/worktree"
)

// Attributes says which files git puts under an encrypting filter. It remembers
// the files that it has read, so it serves a single call, and one goroutine.
type Attributes struct {
	global *Global
	scopes map[string]*scope // by directory
}

// Attributes reads no file yet.
func (g *Global) Attributes() *Attributes {
	return &Attributes{global: g, scopes: map[string]*scope{}}
}

// Encrypts reports whether a file at path would have an encrypting filter. It
// fails if a file of attributes is there but cannot be read.
func (a *Attributes) Encrypts(path string) (bool, error) {
	s, err := a.in(parentOf(path))
	return err == nil && path != "/" && s.encrypts(path), err
}

// Read fails if [Attributes.Encrypts] would for the files in dir.
func (a *Attributes) Read(dir string) error {
	_, err := a.in(dir)
	return err
}

// Inherit spares the look at a directory in which no entry [AddsRules].
func (a *Attributes) Inherit(dir string) {
	if s, ok := a.scopes[parentOf(dir)]; ok {
		a.scopes[dir] = s
	}
}

// parentOf is [filepath.Dir] for a path that needs no cleaning.
func parentOf(path string) string { return path[:max(1, strings.LastIndexByte(path, '/'))] }

// A scope is the files of attributes that are in force in a directory. It is
// immutable.
type scope struct {
	// These go from the weakest to the strongest. Git reads one of the user's,
	// so each of those is tried alone.
	system *sheet
	user   []*sheet
	tree   []*sheet
	info   *sheet

	inRepository bool
	foldsCase    bool
	// mayEncrypt is whether any line names an encrypting filter. Mostly none
	// does, and then no path need be matched.
	mayEncrypt bool
}

func (a *Attributes) in(dir string) (*scope, error) {
	if s, ok := a.scopes[dir]; ok {
		return s, nil
	}
	repo, err := worktree.Follow(dir)
	if err != nil {
		return nil, err
	}
	// A repository starts afresh, but a stray .git must not uncover anything.
	// Outside one, the search goes on to the root, since a work tree can have
	// its git directory elsewhere, as those for dotfiles do.
	s := scope{inRepository: isRepository(repo)}
	if !s.inRepository && dir != "/" {
		outer, err := a.in(parentOf(dir))
		if err != nil {
			return nil, err
		}
		s = *outer
	}
	isTop := repo.Common != "" || dir == "/"
	if isTop {
		err = s.addOutside(a.global, dir, repo)
	}
	// Git does not follow a .gitattributes that is a symlink.
	content, readErr := readRegular(filepath.Join(dir, attributesFile), os.Lstat)
	if err := cmp.Or(err, readErr); err != nil {
		return nil, err
	}
	if content != "" {
		own := s.parse(content, dir)
		if s.inRepository && !isTop {
			own.macros = nil // Git takes them only from the top.
		}
		s.tree = append(slices.Clip(s.tree), own)
	}
	a.scopes[dir] = &s
	return &s, nil
}

func isRepository(repo worktree.GitDirs) bool {
	if repo.Own == "" {
		return false
	}
	_, err := os.Lstat(filepath.Join(repo.Own, "HEAD"))
	return err == nil
}

// addOutside adds the files that lie outside the work tree at top.
func (s *scope) addOutside(g *Global, top string, repo worktree.GitDirs) error {
	settings, err := g.settings(top, repo)
	s.foldsCase = s.foldsCase || settings.ignoreCase
	read := func(file string) *sheet {
		content, readErr := readFollowing(file)
		err = cmp.Or(err, readErr)
		return s.parse(content, top)
	}
	if isThere(g.systemAttributes) {
		s.system = read(g.systemAttributes)
	}
	for _, file := range append(g.defaults("attributes"), settings.attributesFiles...) {
		s.user = append(slices.Clip(s.user), read(file))
	}
	if repo.Common != "" {
		s.info = cmp.Or(read(filepath.Join(repo.Common, "info", "attributes")), s.info)
	}
	return err
}

// parse returns nil for an empty file.
func (s *scope) parse(content, dir string) *sheet {
	if content == "" {
		return nil
	}
	parsed := parseSheet(content, dir)
	s.mayEncrypt = s.mayEncrypt || parsed.mayEncrypt
	s.foldsCase = s.foldsCase || ignoresCase(dir)
	return parsed
}

// encrypts matches with regard to case even where it also folds it, so that
// folding can only hide more.
func (s *scope) encrypts(path string) bool {
	if !s.mayEncrypt {
		return false
	}
	encryptsWith := func(user *sheet) bool {
		sheets := slices.Concat([]*sheet{s.system, user}, s.tree, []*sheet{s.info})
		sheets = slices.DeleteFunc(sheets, func(each *sheet) bool { return each == nil })
		return isEncrypting(filterOf(path, sheets, false)) || s.foldsCase && isEncrypting(filterOf(path, sheets, true))
	}
	if len(s.user) == 0 {
		return encryptsWith(nil)
	}
	return slices.ContainsFunc(s.user, encryptsWith)
}

// isEncrypting goes by a filter's name, which is there in every clone, whether
// or not the filter has been set up.
func isEncrypting(filter string) bool {
	name := strings.ToLower(filter)
	holds := func(part string) bool { return strings.Contains(name, part) }
	isNoLetter := func(r rune) bool { return r < 'a' || r > 'z' }
	return slices.ContainsFunc([]string{
		"crypt", "cipher", "secret", "vault", "redact", "sops", "gpg", "pgp", "openssl", "strongbox", "sshripped",
	}, holds) || holds("age") && slices.Contains(strings.FieldsFunc(name, isNoLetter), "age")
}
