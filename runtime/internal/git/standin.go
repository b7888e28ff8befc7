package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/internal/worktree"
)

// maxCopy is the size of the index of some millions of files.
const maxCopy = 512 << 20

// buildStandIn fills the stand-in with all but the index, which only some
// calls need.
func (r *Repository) buildStandIn() error {
	// This name is protected, even if the temporary directory is in a share.
	dir, err := filepath.Abs(filepath.Join(r.temp, ".git"))
	r.standIn = worktree.GitDirs{Own: dir, Common: dir}
	// The real objects are an alternate, so that a new one would go to the stand-in.
	err = errors.Join(err,
		writeFile(filepath.Join(dir, "config"), r.settings.config()),
		writeFile(filepath.Join(dir, "objects", "info", "alternates"), []byte("../borrowed\n")),
		os.Symlink(filepath.Join(r.real.Common, "objects"), filepath.Join(dir, "borrowed")),
		mirror(r.real.Common, dir, isRefStore, linkRefs),
		mirror(r.real.Common, dir, func(name string) bool { return name == "shallow" }, copyFile),
		mirror(filepath.Join(r.real.Common, "info"), filepath.Join(dir, "info"), isPatternFile, os.Symlink),
	)
	if r.real.Own != r.real.Common {
		r.standIn.Own = filepath.Join(dir, "worktrees", "linked")
		err = errors.Join(err,
			writeFile(filepath.Join(r.standIn.Own, "commondir"), []byte("../..\n")),
			mirror(r.real.Own, r.standIn.Own, isRefStore, linkRefs))
	}
	return errors.Join(err, mirror(r.real.Own, r.standIn.Own, isHead, copyFile))
}

// buildEmpty gives a plain folder a git directory, with no commit in it.
func (r *Repository) buildEmpty() error {
	dir, err := filepath.Abs(filepath.Join(r.temp, "empty", ".git"))
	r.real = worktree.GitDirs{Own: dir, Common: dir}
	return errors.Join(err,
		writeFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n")),
		os.Mkdir(filepath.Join(dir, "objects"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700))
}

// copyIndex gives the stand-in an index that git is free to rewrite.
func (r *Repository) copyIndex() error {
	index := filepath.Join(r.standIn.Own, "index")
	err := copyFile(r.index, index)
	if errors.Is(err, fs.ErrNotExist) { // Nothing has been added yet.
		err = os.RemoveAll(index)
	}
	return errors.Join(err, mirror(r.real.Own, r.standIn.Own, isSharedIndex, copyFile))
}

func isRefStore(name string) bool {
	return slices.Contains([]string{"refs", "packed-refs", "reftable", "logs"}, name)
}

func isPatternFile(name string) bool {
	return slices.Contains([]string{"exclude", "attributes", "sparse-checkout"}, name)
}

// isHead also takes ORIG_HEAD, MERGE_HEAD and their kin.
func isHead(name string) bool { return name == "HEAD" || strings.HasSuffix(name, "_HEAD") }

func isSharedIndex(name string) bool { return strings.HasPrefix(name, "sharedindex.") }

// mirror brings the wanted entries of one directory into another.
func mirror(from, to string, wanted func(name string) bool, bring func(from, to string) error) error {
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o700)
	}
	errs := []error{err}
	for _, entry := range entries {
		if name := entry.Name(); wanted(name) {
			errs = append(errs, bring(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	// The user's own git may remove a file at any time.
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })...)
}

// linkRefs need not copy, since no command here changes a ref.
func linkRefs(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%w: %s is a symlink", ErrForeign, from)
	}
	return os.Symlink(from, to)
}

// copyFile keeps the time of modification, by which git knows whether to trust
// what an index says of a file that changed in the same instant.
func copyFile(from, to string) error {
	src, info, err := openRegular(from)
	if err != nil {
		return err
	}
	defer src.Close()
	if info.Size() > maxCopy {
		return fmt.Errorf("%w: %s is over %d MiB", ErrUnreadable, from, maxCopy>>20)
	}
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.CopyN(dst, src, info.Size())
	return errors.Join(err, dst.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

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
