package mcptoken

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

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
