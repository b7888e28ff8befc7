package mcptoken

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestLocate(t *testing.T) {
	cwd := t.TempDir()
	t.Chdir(cwd)
	t.Setenv("HOME", "/home/ann")
	t.Setenv("XDG_STATE_HOME", "/xdg")
	for value, want := range map[string]string{
		"":          "/home/ann/.mcp-serve",
		"~":         "/home/ann",
		"~/a b/":    "/home/ann/a b",
		"/srv/./s/": "/srv/s",
		"state":     filepath.Join(cwd, "state"),
		"~bob":      filepath.Join(cwd, "~bob"),
	} {
		if got, err := Locate(value); err != nil || string(got) != want {
			t.Errorf("Locate(%q) = %q, %v, want %q", value, got, err, want)
		}
	}
}

func TestLocateWithoutHome(t *testing.T) {
	for _, home := range []string{"", "relative"} {
		t.Setenv("HOME", home)
		_, err := Locate("")
		expectError(t, err, "HOME", "--state-dir")
		_, err = Locate("/srv/state")
		must(t, err)
	}
}

func TestModesIgnoreTheUmask(t *testing.T) {
	for _, umask := range []int{0, 0o777} {
		d := Dir(filepath.Join(t.TempDir(), "new", "state"))
		before := syscall.Umask(umask)
		_, createErr := d.Create()
		_, principalErr := d.Principal()
		syscall.Umask(before)
		must(t, createErr)
		must(t, principalErr)
		expectMode(t, string(d), 0o700)
		expectMode(t, d.TokenFile(), 0o600)
		expectMode(t, d.file("owner.json"), 0o600)
	}
}

func TestEnsureLeavesAnExistingDirectoryAlone(t *testing.T) {
	d := newDir(t)
	if d.Private() {
		t.Error("a missing directory is private")
	}
	must(t, d.Ensure())
	for mode, private := range map[os.FileMode]bool{0o700: true, 0o755: true, 0o770: false, 0o702: false} {
		must(t, os.Chmod(string(d), mode))
		if err := d.Ensure(); (err == nil) != private || d.Private() != private {
			t.Errorf("mode %o: Ensure() = %v, Private() = %v", mode, err, d.Private())
		}
		expectMode(t, string(d), mode)
	}
}

func TestEnsureOverAFile(t *testing.T) {
	d := newDir(t)
	must(t, os.WriteFile(string(d), nil, 0o600))
	expectError(t, d.Ensure(), "not a directory", "--state-dir")
}

func TestExportLine(t *testing.T) {
	for _, name := range []string{"plain", "a b", `it's "$HOME" \ (x) ` + "`y` !*\nz", "咖啡"} {
		d := Dir(filepath.Join(t.TempDir(), name))
		token, err := d.Create()
		must(t, err)
		sh := exec.Command("sh", "-c", d.ExportLine()+"; printenv "+EnvVar)
		sh.Env = []string{"PATH=" + os.Getenv("PATH")}
		if got, err := sh.CombinedOutput(); err != nil || string(got) != token+"\n" {
			t.Errorf("%s gave %q, %v", d.ExportLine(), got, err)
		}
		if strings.Contains(d.ExportLine(), token) {
			t.Error("the line holds the token")
		}
	}
}

func TestFixesNameAnUnusualDirectory(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	_, err := Dir(home + "/.mcp-serve").Token()
	expectError(t, err, "`mcp-token create`")
	_, err = Dir(home + "/my state").Token()
	expectError(t, err, "`mcp-token create --state-dir '"+home+"/my state'`")
}

func TestPrincipalIsMadeOnce(t *testing.T) {
	d, _ := withToken(t)
	ids := make([]string, 16)
	var racers sync.WaitGroup
	for i := range ids {
		racers.Go(func() {
			var err error
			if ids[i], err = d.Principal(); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	must(t, d.Revoke())
	id, err := d.Principal()
	must(t, err)
	if !regexp.MustCompile(`^owner/install/[0-9a-f]{16}$`).MatchString(id) || !slices.Equal(slices.Compact(ids), []string{id}) {
		t.Errorf("the racers got %q, and %q was saved", ids, id)
	}
	expectFiles(t, d, "owner.json")
}

func TestAKilledWriterOfThePrincipalLeavesNoDraft(t *testing.T) {
	d, _ := withToken(t)
	_, err := d.Principal()
	must(t, err)
	must(t, os.Link(d.file("owner.json"), d.draft()))
	_, err = d.Principal()
	must(t, err)
	expectFiles(t, d, "mcp_server_token", "owner.json")
}

func TestUnreadablePrincipalIsKept(t *testing.T) {
	for _, content := range []string{
		"", "{", "{}", `{"principal_id":"0123456789abcdef"}`, `{"principal_id":"owner/install/0123"}`,
		`{"principal_id":"owner/install/0123456789ABCDEF"}`, strings.Repeat(" ", 5000),
	} {
		d, _ := withToken(t)
		path := d.file("owner.json")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := d.Principal()
		expectError(t, err, path, "move it away")
		if got, err := os.ReadFile(path); err != nil || string(got) != content {
			t.Errorf("%q became %q, %v", content, got, err)
		}
	}
}

func TestPrincipalMustBeARegularFile(t *testing.T) {
	for _, plant := range []func(string) error{
		func(path string) error { return syscall.Mkfifo(path, 0o600) },
		func(path string) error { return os.Symlink("elsewhere", path) },
	} {
		d, _ := withToken(t)
		must(t, plant(d.file("owner.json")))
		_, err := d.Principal()
		expectError(t, err, "not a regular file")
	}
}
