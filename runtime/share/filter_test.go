package share_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/share"
)

// tree writes files into a new directory. "-> target" makes a symlink.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		content = strings.ReplaceAll(content, "$DIR", dir)
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFilterJudgesWhatIsNotOnDisk(t *testing.T) {
	dir := tree(t, map[string]string{
		"app/.gitignore":     "*.log\nbuild/\n",
		"app/sub/.gitignore": "/local\n!kept.log\n",
		"app/was-a-dir":      "now a file",
		"app/to-private":     "-> private",
		"app/to-outside":     "-> ..",
	})
	set := share.New(share.Options{Shares: []share.Spec{{Name: "app", Dir: dir + "/app"}}, Protected: authority.Protect(dir + "/app/state")})
	filter := set.Places("app")[0].Folder.Filter(func(p authority.Path) bool { return strings.Contains(p.Real, "/app/private/") })
	for rel, want := range map[string]bool{
		"": true, "gone.go": true, "gone/deep/a.go": true, "was-a-dir/a.go": true, "build": true, "sub/kept.log": true, "local": true,
		".env": false, "gone/.ssh/config": false, "state/db": false, "../a": false, "to-outside/a": false,
		"gone/a.log": false, "gone/build/a": false, "sub/local": false, "private/a": false, "to-private/a": false,
	} {
		if err := filter.Check(rel, false); (err == nil) != want {
			t.Errorf("Check(%q) = %v, want it visible: %v", rel, err, want)
		}
	}
	if filter.Check("build", true) == nil {
		t.Error("an ignored directory is visible")
	}
}

func TestOfAHostsDirectoryOnlyAProjectsRulesAreSeen(t *testing.T) {
	home := tree(t, map[string]string{"app/.claude/CLAUDE.md": "Rules.", "bad/.claude/CLAUDE.md": "-> settings.json", "bad/.claude/settings.json": "{}"})
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
	filter := share.New(share.Options{Shares: []share.Spec{{Name: "all", Dir: home}}, Getenv: getenv}).Places("all")[0].Folder.Filter(nil)
	for rel, want := range map[string]bool{
		"app/.claude/CLAUDE.md": true, "app/.claude/settings.json": false, "app/.claude": false,
		".claude/CLAUDE.md": false, "bad/.claude/CLAUDE.md": false, ".ssh/.claude/CLAUDE.md": false,
	} {
		if err := filter.Check(rel, false); (err == nil) != want {
			t.Errorf("Check(%q) = %v, want it visible: %v", rel, err, want)
		}
	}
}
