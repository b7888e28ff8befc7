package gitrules_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/runtime/share/internal/gitrules"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t fataler, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// ignored judges dir/name as seen from dir.
func ignored(t fataler, dir, name string) bool {
	t.Helper()
	var global gitrules.Global
	rules, err := global.At(dir)
	must(t, err)
	path := filepath.Join(dir, name)
	for element := range strings.SplitSeq(name, "/") {
		rules, err = global.Enter(rules, dir)
		must(t, err)
		dir = filepath.Join(dir, element)
		if info, err := os.Stat(dir); rules.Ignore(dir, dir != path || err == nil && info.IsDir()) {
			return true
		}
	}
	return false
}

func TestWhichFilesApply(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		".gitignore":                           "above\n",
		"repo/.git/info/exclude":               "excluded\nkept\n",
		"repo/.git/worktrees/linked/commondir": "../..\n",
		"repo/.gitignore":                      "*.log\n/sub/anchored\nbuild/\n!kept\n",
		"repo/sub/.gitignore":                  "!keep.log\n",
		"repo/build/.gitignore":                "own\n",
		"repo/build/deep/file":                 "",
		"repo/inner/.git/info/exclude":         "inner\n",
		"linked/.git":                          "gitdir: ../repo/.git/worktrees/linked\n",
		"plain/file":                           "",
	} {
		write(t, dir, name, content)
	}
	for _, c := range []struct {
		from, name string
		want       bool
	}{
		{"repo", "above", false},
		{"plain", "above", false},
		{"repo", "kept", false},
		{"repo/sub", "excluded", true},
		{"repo/sub", "a.log", true},
		{"repo/sub", "anchored", true},
		{"repo/sub", "keep.log", false},
		{"repo", "build/deep/file", true},
		{"repo/build", "a.log", false},
		{"repo/build", "own", true},
		{"repo/build/deep", "file", false},
		{"repo", "inner/inner", true},
		{"repo", "inner/a.log", true},
		{"repo/inner", "a.log", false},
		{"linked", "excluded", true},
	} {
		if got := ignored(t, filepath.Join(dir, c.from), c.name); got != c.want {
			t.Errorf("%s from %s: ignored = %v", c.name, c.from, got)
		}
	}
}

func TestCaseIsFoldedWhereTheDiskFoldsIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".gitignore", "/Café/\n")
	// A hard link is what such a disk looks like; on a real one it is there already.
	if err := os.Link(filepath.Join(dir, ".gitignore"), filepath.Join(dir, ".GITIGNORE")); !errors.Is(err, os.ErrExist) {
		must(t, err)
	}
	if !ignored(t, dir, "cAFE\u0301/x") {
		t.Error("another spelling is not ignored")
	}
}

// A repository is a real one, with a fixed tree.
type repository struct {
	dir   string
	paths []string
}

func newRepository(t *testing.T) *repository {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed, so there is nothing to compare with")
	}
	r := &repository{dir: t.TempDir()}
	must(t, r.git("init", "--template=").Run())
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "a/b/a/", "b/", "b/ab/", "b/ab/b/"} {
		if dir != "" {
			r.paths = append(r.paths, strings.TrimSuffix(dir, "/"))
		}
		for _, name := range []string{"c", "aa", "a.c", "b.c", "c ", " c", "#c", "!c", "{a,b}", "[c]", "]", "-", "*", "1", `\`, "é"} {
			write(t, r.dir, dir+name, "")
			r.paths = append(r.paths, dir+name)
		}
	}
	return r
}

func (r *repository) git(args ...string) *exec.Cmd {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.dir, []string{"HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func (r *repository) compare(t fataler, exclude, top, nested string) {
	t.Helper()
	write(t, r.dir, ".git/info/exclude", exclude)
	write(t, r.dir, ".gitignore", top)
	write(t, r.dir, "a/.gitignore", nested)
	cmd := r.git("check-ignore", "--no-index", "--stdin", "-z")
	cmd.Stdin = strings.NewReader(strings.Join(r.paths, "\x00"))
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 { // which means that nothing is ignored
		must(t, err)
	}
	byGit := strings.Split(string(out), "\x00")
	for _, path := range r.paths {
		if want := slices.Contains(byGit, path); ignored(t, r.dir, path) != want {
			t.Fatal("under ", []string{exclude, top, nested}, " git says that ignored is ", want, " for ", path)
		}
	}
}

func TestSyntaxAgreesWithGit(t *testing.T) {
	r := newRepository(t)
	for _, content := range []string{
		"c", "/c", "a/", "c/", "a/c", "*.c\n!a.c", "a/\n!a/c", "a/*\n!a/c", "*\n!*/\n!*.c", "é", "?", "??",
		"**/b", "a/**", "a/**/", "a/**/c", "**/a/**/a", "**", "/**", "**/", "a/***/c", "a**c", "*/c", "a//c", "//", "/", "!",
		"c  ", `c\ `, `c\  `, " c", `\\ `, "#c", `\#c`, `\!c`, `\*`, `c\`, `a\/c`, "{a,b}", `\[c]`, "\ufeffc\r\naa\r\n",
		"[a-c]", "[!a-c]", "[^ab]", "[]]", "[!]]", "[a-]", "[-a]", `[\]]`, "[c", "[]", "[a/c]", "a[!x]c", "[z-a]", "[c-a]",
		"[[:digit:]]", "[[:punct:]]", "[[:alpha:]1]", "[![:lower:]]", "[[:nope:]]", "[[:c]", "[[]c]",
	} {
		t.Run(content, func(t *testing.T) { r.compare(t, "", content, "") })
	}
}

func TestRandomRulesAgreeWithGit(t *testing.T) {
	r := newRepository(t)
	element := rapid.SampledFrom([]string{"a", "b", "c", "ab", "*", "**", "*.c", "a*", "*a*", "?.?", "[ab]", "[!a].c", "[a-c]*"})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "/", "!", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(element, 1, 4).Draw(t, "elements"), "/") +
			rapid.SampledFrom([]string{"", "", "/", " ", "\r"}).Draw(t, "end")
	})
	file := rapid.Map(rapid.SliceOfN(line, 0, 4), func(lines []string) string { return strings.Join(lines, "\n") + "\n" })
	rapid.Check(t, func(t *rapid.T) {
		r.compare(t, file.Draw(t, "exclude"), file.Draw(t, "top"), file.Draw(t, "nested"))
	})
}
