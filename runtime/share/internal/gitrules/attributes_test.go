package gitrules_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/runtime/share/internal/gitrules"
)

// attributes are those of a user whose home is dir.
func attributes(dir string) *gitrules.Attributes {
	env := map[string]string{"HOME": dir, "GIT_CONFIG_SYSTEM": os.DevNull}
	return gitrules.FindGlobal(func(name string) string { return env[name] }).Attributes()
}

func encrypted(t fataler, dir, name string) bool {
	t.Helper()
	is, err := attributes(dir).Encrypts(filepath.Join(dir, name))
	must(t, err)
	return is
}

func TestWhichFiltersEncrypt(t *testing.T) {
	dir := t.TempDir()
	for want, filters := range map[bool]string{
		true: "git-crypt git-crypt-team crypt crypt-ops git-agecrypt strongbox sops sops-yaml age git-age age_2 GPG pgp openssl " +
			"ansible-vault encrypt git-secret-protector git-sshripped redact cipher",
		false: "lfs annex nbstripout typescript-format image storage package agent indent",
	} {
		for filter := range strings.FieldsSeq(filters) {
			write(t, dir, ".gitattributes", "a filter="+filter+" diff=crypt\nb filter=crypt")
			if encrypted(t, dir, "a") != want {
				t.Errorf("%s: encrypts = %v", filter, !want)
			}
		}
	}
}

func TestWhichAttributesApply(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		".gitconfig":             "[core]\nattributesFile = ~/named\n[includeIf \"gitdir:/no/\"]\npath = included\n",
		"included":               "[core]\nattributesFile = ~/conditional\n",
		".config/git/attributes": "default filter=crypt\n",
		"named":                  "named filter=crypt\n",
		"conditional":            "* !filter\nconditional filter=crypt\n",
		".gitattributes":         "[attr]hush filter=crypt\nabove hush\n",

		"repo/.git/HEAD":                        "",
		"repo/.git/info/attributes":             "info filter=crypt\n",
		"repo/.gitattributes":                   "top filter=crypt\nconf/key** filter=crypt\n",
		"repo/.git/worktrees/w/HEAD":            "",
		"repo/.git/worktrees/w/commondir":       "../..\n",
		"repo/.git/worktrees/w/config.worktree": "[core]\nignoreCase\n",
		"linked/.git":                           "gitdir: ../repo/.git/worktrees/w\n",
		"repo/.git/modules/sub/HEAD":            "",
		"repo/.git/modules/sub/info/attributes": "/module filter=crypt\n",
		"repo/sub/.git":                         "gitdir: ../.git/modules/sub\n",
		"repo/sub/.gitattributes":               "[attr]own filter=crypt\nown own\n",
		"repo/stray/.git/file":                  "",
	} {
		write(t, dir, name, content)
	}
	for want, names := range map[bool]string{
		true: "repo/default repo/named repo/conditional repo/gone/top repo/info repo/conf/keys/a linked/info linked/INFO " +
			"repo/sub/module repo/sub/own repo/sub/default repo/stray/top repo/stray/info plain/above plain/default",
		false: "repo/above repo/conf/other/a linked/top repo/sub/top repo/sub/info repo/module",
	} {
		for name := range strings.FieldsSeq(names) {
			if encrypted(t, dir, name) != want {
				t.Errorf("%s: encrypted = %v", name, !want)
			}
		}
	}
}

func TestAttributesFoldCaseWhereTheDiskDoes(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".gitattributes", "/Café/* filter=crypt\n")
	if err := os.Link(filepath.Join(dir, ".gitattributes"), filepath.Join(dir, ".GITATTRIBUTES")); !errors.Is(err, os.ErrExist) {
		must(t, err)
	}
	if !encrypted(t, dir, "cAFE\u0301/x") {
		t.Error("another spelling is not encrypted")
	}
}

func TestUnusableAttributesFail(t *testing.T) {
	for _, name := range []string{".config/git/attributes", "repo/.git/info/attributes", "repo/.gitattributes", "repo/a/.gitattributes"} {
		dir := t.TempDir()
		write(t, dir, "repo/.git/HEAD", "")
		write(t, dir, name, "")
		file := filepath.Join(dir, name)
		fails := func(how string) {
			if _, err := attributes(dir).Encrypts(dir + "/repo/a/b/c"); err == nil {
				t.Errorf("%s is %s, and is passed over", name, how)
			}
		}
		must(t, os.Truncate(file, 5<<20))
		fails("huge")
		must(t, errors.Join(os.Truncate(file, 1), os.Chmod(file, 0)))
		if os.Getuid() != 0 {
			fails("unreadable")
		}
	}
}

// sheets are the files of attributes that git reads, the weakest first.
type sheets struct{ user, top, nested, info string }

// compareAttributes returns how many paths are encrypted.
func (r *repository) compareAttributes(t fataler, s sheets, ignoreCase bool) (count int) {
	t.Helper()
	write(t, r.dir, ".config/git/attributes", s.user)
	write(t, r.dir, ".gitattributes", s.top)
	write(t, r.dir, "a/.gitattributes", s.nested)
	write(t, r.dir, ".git/info/attributes", s.info)
	// Folding only ever hides more, so git is then asked both ways.
	settings := []string{"false"}
	if probe, _ := filepath.Glob(r.dir + "/.GIT"); ignoreCase || probe != nil {
		settings = append(settings, "true")
	}
	byGit := map[string]bool{}
	for _, setting := range settings {
		write(t, r.dir, ".git/config", "[core]\nignorecase = "+setting+"\n")
		cmd := r.git("check-attr", "--stdin", "-z", "filter")
		cmd.Stdin = strings.NewReader(strings.Join(r.paths, "\x00"))
		out, err := cmd.Output()
		must(t, err)
		for record := range slices.Chunk(strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), 3) {
			byGit[record[0]] = byGit[record[0]] || record[2] == "crypt"
		}
	}
	ours := attributes(r.dir)
	for _, path := range r.paths {
		got, err := ours.Encrypts(filepath.Join(r.dir, path))
		must(t, err)
		if got != byGit[path] {
			t.Fatal("under ", s, " git says that encrypted is ", !got, " for ", path)
		}
		if got {
			count++
		}
	}
	return count
}

func TestAttributeSyntaxAgreesWithGit(t *testing.T) {
	r := newRepository(t)
	r.paths = append(r.paths, "\xe9", `"c`, "t", "'c'")
	for _, content := range []string{
		"c F", "/c F", "a/ F", "a F", "a/* F", "a/** F", "**/c F", "?? F", "é F", "\xe9 F", "[a-c] F", "{a,b} F", "/ F", `"" F`,
		" \tc\tF ", "\ufeffc F\r\naa F\r\n", "\n\ufeffc F", "c F\raa F", "c F\x00 #", "c\u00a0F", "#c F", `\#c F`, "!c F", `\!c F`, `c\  F`,
		`"c " F`, `" c"F`, `"\303\251" F`, `"é" F`, "\"\xe9\" F", `"\\\\" F`, `"\"c" F`, `"c F`, `"\c" F`, `"!c" F`, `"#c" F`, "'c' F",
		"c F # why", "c F --a", "c F =", "c F a=#", "c F -", "c Filter=crypt", "c -F", "c F filter", "c F filter=", "c !filter F",
		"* F\nc !filter\naa -filter\n1 filter=lfs\n- diff", "[attr] F", "[attr]m F\nc m\naa m=x\n1 -m", "c m\n\"[attr]m\" F",
		"[attr]m F\n[attr]m\nc m", "[attr]m n\n[attr]n F m\nc m", "[attr]binary F\nc binary", "[attr]m F\n* m\nc !m",
		"c F" + strings.Repeat(" ", 2033), "c F" + strings.Repeat(" ", 2034),
	} {
		t.Run(content[:min(len(content), 40)], func(t *testing.T) {
			r.compareAttributes(t, sheets{top: strings.NewReplacer("Filter", "Filter", "F", "filter=crypt").Replace(content)}, false)
		})
	}
}

func TestRandomAttributesAgreeWithGit(t *testing.T) {
	r := newRepository(t)
	element := rapid.SampledFrom([]string{"*", "**", "a", "A", "b", "c", "*.c", "*.C", "a*", "?.?", "[ab]", "[!a].c"})
	state := rapid.SampledFrom([]string{"filter=crypt", "m", "n", "!filter", "-filter", "filter=lfs", "-m", "!n", "m=x", "text"})
	glob := rapid.Custom(func(t *rapid.T) string {
		quote := rapid.SampledFrom([]string{"", "", `"`}).Draw(t, "quote")
		return quote + rapid.SampledFrom([]string{"", "", "", "/", "!"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(element, 1, 3).Draw(t, "elements"), "/") +
			rapid.SampledFrom([]string{"", "", "", "/"}).Draw(t, "end") + quote
	})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.OneOf(glob, rapid.SampledFrom([]string{"*", "[attr]m", "[attr]n"})).Draw(t, "subject") + " " +
			strings.Join(rapid.SliceOfN(state, 1, 3).Draw(t, "states"), " ") +
			rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
	})
	file := rapid.Map(rapid.SliceOfN(line, 0, 5), func(lines []string) string { return strings.Join(lines, "") })
	count := 0
	rapid.Check(t, func(t *rapid.T) {
		s := sheets{file.Draw(t, "user"), file.Draw(t, "top"), file.Draw(t, "nested"), file.Draw(t, "info")}
		count += r.compareAttributes(t, s, rapid.Bool().Draw(t, "ignore case"))
	})
	if count == 0 {
		t.Error("no path was encrypted")
	}
}
