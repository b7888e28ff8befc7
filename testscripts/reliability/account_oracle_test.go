package reliability

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The oracle asks git what has changed, and knows the rest from the names and the
// contents that a [sampleRepo] uses.

const (
	executableMode = "100755"
	linkMode       = "120000"
	submoduleMode  = "160000"
)

// A gitSide is one version of a path. It has no mode if there is none, and no id
// if it is in the work tree.
type gitSide struct{ path, mode, id string }

// A gitChange is a path that git lists. Its sides' paths differ only for a rename.
type gitChange struct {
	old, new gitSide
	// nested is a repository that the index lacks, and dirty a submodule with work in it.
	untracked, conflicted, nested, dirty bool
}

// A gitSpan starts at a commit or the empty tree. It ends at a commit, at the index
// ("--cached") or at the work tree ("").
type gitSpan struct{ from, to string }

// ask runs git on a copy of the index, so the product meets the state that the steps left.
func (r *sampleRepo) ask(args ...string) string {
	r.t.Helper()
	cmd := r.command(args...)
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.dir+".index")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "" // Git's answer is no.
	} else if ok {
		r.t.Skipf("git %q fails here too: %s", args, exit.Stderr)
	}
	must(r.t, err)
	return string(out)
}

// copyIndex dates the copy long ago, so that git compares the content of every file.
func (r *sampleRepo) copyIndex() {
	index, longAgo := r.dir+".index", time.Unix(1, 0)
	must(r.t, os.RemoveAll(index))
	if data, err := r.tree.ReadFile(".git/index"); err == nil {
		must(r.t, cmp.Or(os.WriteFile(index, data, 0o600), os.Chtimes(index, longAgo, longAgo)))
	}
}

// emptyTree stands for the commit before the first.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

func (r *sampleRepo) revision(name string) string {
	return cmp.Or(strings.TrimSpace(r.ask("rev-parse", "--quiet", "--verify", name)), emptyTree)
}

// fork is where the branch left the trunk.
func (r *sampleRepo) fork() string {
	if r.trunk == "" {
		return emptyTree
	}
	return strings.TrimSpace(r.ask("merge-base", r.trunk, "HEAD"))
}

func nulFields(out string) []string {
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 })
}

func (r *sampleRepo) diff(span gitSpan) (changes []*gitChange) {
	args := slices.DeleteFunc([]string{"diff", "--raw", "-z", "--no-abbrev", "--find-renames", span.from, span.to}, func(arg string) bool { return arg == "" })
	for records := nulFields(r.ask(append(args, "--")...)); len(records) > 0; {
		facts, names := strings.Fields(records[0][1:]), 1
		if facts[4][0] == 'R' {
			names = 2
		}
		side := func(i int, path string) gitSide {
			if facts[i] == "000000" {
				return gitSide{path: path}
			}
			return gitSide{path, facts[i], facts[i+2]}
		}
		c := &gitChange{old: side(0, records[1]), new: side(1, records[names]), conflicted: facts[4] == "U"}
		if span.to == "" {
			c.new.id = ""
		}
		changes, records = append(changes, c), records[1+names:]
	}
	return changes
}

// A gitStatus is a line of git's status.
type gitStatus struct {
	gitChange
	staged bool
}

func (r *sampleRepo) status() (all []gitStatus) {
	for _, record := range nulFields(r.ask("status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")) {
		fields := strings.SplitN(record, " ", map[byte]int{'?': 2, '1': 9, 'u': 11}[record[0]])
		name, nested := strings.CutSuffix(fields[len(fields)-1], "/")
		s := gitStatus{gitChange: gitChange{old: gitSide{path: name}, new: gitSide{path: name}, nested: nested}}
		switch fields[0] {
		case "?":
			s.untracked, s.new.mode = true, "100644"
			if _, err := r.tree.Readlink(name); err == nil {
				s.new.mode = linkMode
			} else if nested {
				s.new.mode = submoduleMode
			} else if info, err := r.tree.Stat(name); err == nil && info.Mode()&0o100 != 0 {
				s.new.mode = executableMode
			}
		case "u":
			s.conflicted = true
		case "1":
			s.staged, s.dirty = fields[1][0] != '.', fields[2][2:] != ".."
			s.nested = fields[5] == submoduleMode && fields[4] != submoduleMode
		}
		all = append(all, s)
	}
	return all
}

// changes returns all that git lists. For the work tree that is its diff and its status.
func (r *sampleRepo) changes(span gitSpan) []*gitChange {
	r.copyIndex()
	changes := r.diff(span)
	if span.to != "" {
		return changes
	}
	status, staged := r.status(), r.diff(gitSpan{span.from, "--cached"})
	find := func(in []*gitChange, name string) *gitChange {
		if i := slices.IndexFunc(in, func(c *gitChange) bool { return c.new.path == name }); i >= 0 {
			return in[i]
		}
		return nil
	}
	isListed := func(name string) bool {
		return slices.ContainsFunc(changes, func(c *gitChange) bool { return c.old.path == name || c.new.path == name })
	}

	// Git sees that a file was moved only once it knows the new name.
	var unknown []string
	for _, s := range status {
		if s.untracked && !s.nested && !isListed(s.new.path) {
			unknown = append(unknown, s.new.path)
		}
	}
	if unknown != nil && slices.ContainsFunc(changes, func(c *gitChange) bool { return c.new.mode == "" }) {
		r.ask(append([]string{"add", "--intent-to-add", "--"}, unknown...)...)
		changes = r.diff(span)
	}

	for _, s := range status {
		c := find(changes, s.new.path)
		switch {
		case c == nil && (s.untracked || s.conflicted || s.nested || s.dirty):
			changes = append(changes, &s.gitChange)
		case c != nil && s.untracked:
			c.new, c.untracked, c.nested = s.new, true, s.nested
		case c != nil:
			c.conflicted, c.nested, c.dirty = s.conflicted, s.nested, s.dirty
		}
	}
	// What is staged counts even if the work tree has put it back.
	for _, s := range status {
		if c := find(staged, s.new.path); s.staged && c != nil && !isListed(s.new.path) {
			changes = append(changes, c)
		}
	}
	return changes
}

func (r *sampleRepo) content(side gitSide) string {
	switch {
	case side.mode == "" || side.mode == submoduleMode:
		return ""
	case side.id != "":
		return r.ask("cat-file", "blob", side.id)
	case side.mode == linkMode:
		target, _ := r.tree.Readlink(side.path)
		return target
	}
	data, _ := r.tree.ReadFile(side.path) // A conflict may have left no file.
	return string(data)
}

// hidesName knows the protected names, the ignore file and the owner's rule.
func (r *sampleRepo) hidesName(name string) bool {
	ignores, _ := r.tree.ReadFile(".gitignore")
	has := func(part string) bool { return strings.Contains("/"+name+"/", part) }
	starts := func(folder string) bool { return strings.HasPrefix(name, folder) }
	return !filepath.IsLocal(name) || has("/.env/") || has(".pem/") || has("/.vscode/") || starts("private/") ||
		starts("out/") || has(".log/") || has(".later/") && strings.Contains(string(ignores), "*.later")
}

// hides also follows a link that stands at the name today, or on the way to it.
func (r *sampleRepo) hides(name string) bool {
	for link := name; link != "." && !r.hidesName(name); link = path.Dir(link) {
		if target, err := r.tree.Readlink(link); err == nil && r.hidesName(path.Join(path.Dir(link), target, name[len(link):])) {
			return true
		}
	}
	return r.hidesName(name)
}

// aliases are the names that the span's commits have for files that are hidden today,
// unless another file has taken them, and those that the index has for hidden files
// that the work tree lacks.
func (r *sampleRepo) aliases(span gitSpan, changes []*gitChange) (names []string) {
	for _, staged := range r.changes(gitSpan{span.from, "--cached"}) {
		isDeleted := func(c *gitChange) bool { return c.old.path == staged.old.path && (c.new.mode == "" || c.untracked) }
		if span.to == "" && r.hides(staged.old.path) && slices.ContainsFunc(changes, isDeleted) {
			names = append(names, staged.new.path)
		}
	}
	for _, commit := range []string{span.from, span.to} {
		if commit == "" || commit == "--cached" {
			continue
		}
		for _, c := range r.changes(gitSpan{from: commit}) {
			info, err := r.tree.Lstat(c.old.path)
			if c.old.path != c.new.path && c.new.id == "" && r.hides(c.new.path) && (err != nil || info.IsDir()) {
				names = append(names, c.old.path)
			}
		}
	}
	return names
}

// excluded has git match the globs, in a repository with no files and no other rules.
func (r *sampleRepo) excluded(globs []string, changes []*gitChange) (names []string) {
	if len(globs) == 0 || len(changes) == 0 {
		return nil
	}
	empty := r.t.TempDir()
	must(r.t, r.command("init", "--template=", empty).Run())
	must(r.t, os.WriteFile(filepath.Join(empty, ".gitignore"), []byte(strings.Join(globs, "\n")), 0o600))
	var input strings.Builder
	for _, c := range changes {
		input.WriteString("./" + c.old.path + "\x00./" + c.new.path + "\x00")
	}
	check := r.command("-C", empty, "check-ignore", "--no-index", "-z", "--stdin")
	check.Env, check.Stdin = append(check.Env, "GIT_LITERAL_PATHSPECS=0"), strings.NewReader(input.String())
	out, _ := check.Output() // It fails if nothing matches.
	for _, name := range nulFields(string(out)) {
		names = append(names, strings.TrimPrefix(name, "./"))
	}
	return names
}

// An accountRow is what a review should make of one change.
type accountRow struct {
	path string
	// fate is sent, hidden, unreviewed, the reason for skipping it, or "" for no part of the change.
	fate string
	// secret means that only the owner may be told of it.
	secret bool
	// news are the lines that a reviewer has to be shown.
	news []string
}

// account returns a row for each change at or below the paths.
func (r *sampleRepo) account(span gitSpan, paths, globs []string) (rows []accountRow) {
	changes := r.changes(span)
	aliases, excluded := r.aliases(span, changes), r.excluded(globs, changes)
	marksGenerated := r.ask("ls-tree", span.from, ".gitattributes") != ""
	for _, c := range changes {
		both := func(is func(name string) bool) bool { return is(c.old.path) && is(c.new.path) }
		isOutside := func(name string) bool {
			return paths != nil && !slices.ContainsFunc(paths, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
		}
		if both(isOutside) {
			continue
		}
		row := accountRow{path: c.new.path}
		before, after := r.content(c.old), r.content(c.new)
		var contents []string
		for side, content := range map[*gitSide]string{&c.old: before, &c.new: after} {
			row.secret = row.secret || r.hides(side.path) || slices.Contains(aliases, side.path) ||
				side.mode == linkMode && r.hidesName(path.Join(path.Dir(side.path), content))
			if side.mode != "" && side.mode != submoduleMode {
				contents = append(contents, content)
			}
		}
		count := func(start string) int {
			return len(slices.DeleteFunc(slices.Clone(contents), func(content string) bool { return !strings.HasPrefix(content, start) }))
		}
		switch {
		case row.secret && c.untracked && c.old.mode == "":
		case both(func(name string) bool { return slices.Contains(excluded, name) }):
			row.fate = "excluded"
		case row.secret:
			row.fate = "hidden"
		case c.conflicted || c.dirty:
			row.fate = "unreviewed"
		case len(contents) == 0 && !c.nested:
			row.fate = "submodule"
		case both(isInVendoredFolder):
			row.fate = "vendored"
		case both(hasGeneratedName), marksGenerated && both(func(name string) bool { return strings.HasSuffix(name, ".gen") }):
			row.fate = "generated"
		case c.nested:
			row.fate = "unreviewed"
		case count(pngStart) == len(contents) && !r.isProgram(c.new):
			row.fate = "media"
		case strings.HasPrefix(before, generatedStart):
			row.fate = "generated"
		case count(pngStart)+count(binaryStart) > 0:
			row.fate = "unreviewed"
		default:
			row.fate = "sent"
			row.news = slices.DeleteFunc(strings.Split(after, "\n"), func(line string) bool { return strings.Contains(before, line) })
		}
		rows = append(rows, row)
	}
	return rows
}

func isInVendoredFolder(name string) bool {
	return strings.HasPrefix(name, "vendor/") || strings.Contains(name, "node_modules/")
}

func hasGeneratedName(name string) bool {
	return strings.HasSuffix(name, "/go.sum") || strings.HasSuffix(name, "/package-lock.json") || strings.HasSuffix(name, ".min.js")
}

func (r *sampleRepo) isProgram(side gitSide) bool {
	return side.mode == executableMode && path.Ext(side.path) == "" || path.Ext(side.path) == ".js"
}
