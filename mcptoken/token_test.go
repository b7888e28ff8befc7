package mcptoken

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const tokenName = "mcp_server_token"

func TestCreate(t *testing.T) {
	d, token := withToken(t)
	if secret, err := base64.RawURLEncoding.Strict().DecodeString(token); err != nil || len(secret) != 32 {
		t.Errorf("the token %q is %d bytes, %v", token, len(secret), err)
	}
	if again, err := d.Create(); !errors.Is(err, errExists) || again != "" {
		t.Errorf("a second Create gave %q, %v", again, err)
	}
	_, err := d.Authenticate(token)
	must(t, err)
	expectFiles(t, d, tokenName)
}

func TestOneRacingCreatorWins(t *testing.T) {
	d := newDir(t)
	tokens := make([]string, 16)
	var racers sync.WaitGroup
	for i := range tokens {
		racers.Go(func() {
			var err error
			if tokens[i], err = d.Create(); err != nil && !errors.Is(err, errExists) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	saved, err := d.Token()
	must(t, err)
	if won := slices.DeleteFunc(tokens, func(s string) bool { return s == "" }); !slices.Equal(won, []string{saved}) {
		t.Errorf("the winners got %q, and %q was saved", won, saved)
	}
	expectFiles(t, d, tokenName)
}

func TestSymlinkIsNeverWrittenThrough(t *testing.T) {
	d, outside := newDir(t), t.TempDir()
	must(t, d.Ensure())
	must(t, os.Symlink(filepath.Join(outside, "token"), d.TokenFile()))
	must(t, os.Symlink(filepath.Join(outside, "draft"), d.draft()))
	if _, err := d.Create(); !errors.Is(err, errExists) {
		t.Errorf("Create: %v", err)
	}
	token, err := d.Rotate()
	must(t, err)
	_, err = d.Authenticate(token)
	must(t, err)
	expectFiles(t, Dir(outside))
}

func TestKilledBeforeTheLink(t *testing.T) {
	d := newDir(t)
	must(t, d.Ensure())
	must(t, os.WriteFile(d.draft(), []byte("half a tok"), 0))
	token, err := d.Create()
	must(t, err)
	_, err = d.Authenticate(token)
	must(t, err)
	expectFiles(t, d, tokenName)
}

func TestKilledAfterTheLink(t *testing.T) {
	tests := []struct {
		name    string
		next    func(Dir) (string, error)
		wantErr error
		left    []string
	}{
		{"read", Dir.Token, nil, []string{tokenName}},
		{"create", Dir.Create, errExists, []string{tokenName}},
		{"rotate", Dir.Rotate, nil, []string{tokenName}},
		{"revoke", func(d Dir) (string, error) { return "", d.Revoke() }, nil, nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d, _ := withToken(t)
			must(t, os.Link(d.TokenFile(), d.draft()))
			if _, err := tt.next(d); !errors.Is(err, tt.wantErr) {
				t.Errorf("got %v, want %v", err, tt.wantErr)
			}
			expectFiles(t, d, tt.left...)
		})
	}
}

func TestRotateLeavesNoGap(t *testing.T) {
	d, first := withToken(t)
	var last string
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 200 {
			var err error
			if last, err = d.Rotate(); err != nil {
				t.Error(err)
			}
		}
	}()
	var gap error
	for rotating := true; rotating; {
		select {
		case <-done:
			rotating = false
		default:
			if _, err := d.Token(); err != nil {
				gap = err
			}
		}
	}
	must(t, gap)
	_, err := d.Authenticate(first)
	expectError(t, err, "does not match")
	_, err = d.Authenticate(last)
	must(t, err)
}

func TestRevoke(t *testing.T) {
	expectError(t, newDir(t).Revoke(), "no token to revoke")

	d, token := withToken(t)
	must(t, d.Revoke())
	_, err := d.Authenticate(token)
	expectError(t, err, "no token")
	expectError(t, d.Revoke(), "no token to revoke")
	_, err = d.Rotate()
	expectError(t, err, "no token", "mcp-token create")
	expectFiles(t, d)
}

func TestOpenDirectoryGetsNoToken(t *testing.T) {
	d, _ := withToken(t)
	must(t, os.Chmod(string(d), 0o777))
	_, err := d.Rotate()
	expectError(t, err, "chmod 700")
	must(t, d.Revoke())
	_, err = d.Create()
	expectError(t, err, "chmod 700")
	expectFiles(t, d)
}

func TestClientID(t *testing.T) {
	d, _ := withToken(t)
	token := strings.Repeat("a", 32)
	must(t, os.WriteFile(d.TokenFile(), []byte(" "+token+"\r\n"), 0o600))
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(string(d), link))
	for _, dir := range []Dir{d, Dir(link)} {
		if id, err := dir.Authenticate("\t" + token + "\n"); err != nil || id != "3ba3f5f43b926026" {
			t.Errorf("%s: got %q, %v", dir, id, err)
		}
	}
}

func TestLargestToken(t *testing.T) {
	d, _ := withToken(t)
	token := strings.Repeat("a", 4096)
	must(t, os.WriteFile(d.TokenFile(), []byte(token), 0o600))
	_, err := d.Authenticate(token)
	must(t, err)
}

func TestWrongValue(t *testing.T) {
	d, token := withToken(t)
	for presented, why := range map[string]string{
		"":                      "unset",
		" \n":                   "unset",
		"${" + EnvVar + "}":     "unexpanded",
		"$" + EnvVar:            "unexpanded",
		"%" + EnvVar + "%":      "unexpanded",
		"{env:" + EnvVar + "}":  "unexpanded",
		"<paste it here>":       "placeholder",
		"PASTE_YOUR_TOKEN_HERE": "placeholder",
		`"` + token + `"`:       "quotation marks",
		d.TokenFile():           "a path",
		token[:42]:              "does not match",
		token + "x":             "does not match",
	} {
		id, err := d.Authenticate(presented)
		expectError(t, err, why, d.ExportLine())
		if id != "" || strings.Contains(err.Error(), token[:20]) {
			t.Errorf("%q: got id %q and error %v", presented, id, err)
		}
	}
}

func TestWrongFile(t *testing.T) {
	type change func(path string) error
	chmod := func(mode os.FileMode) change { return func(p string) error { return os.Chmod(p, mode) } }
	write := func(s string) change { return func(p string) error { return os.WriteFile(p, []byte(s), 0o600) } }
	replace := func(with change) change {
		return func(p string) error { return errors.Join(os.Rename(p, p+".moved"), with(p)) }
	}
	onDir := func(c change) change { return func(p string) error { return c(filepath.Dir(p)) } }
	giveAway := func(p string) error { return os.Chown(p, os.Geteuid()+1, -1) }
	tests := []struct {
		name     string
		change   change
		why, fix string
	}{
		{"missing", os.Remove, "no token", "mcp-token create"},
		{"no directory", onDir(os.RemoveAll), "no token", "mcp-token create"},
		{"readable", chmod(0o644), "mode 0644", "chmod 600"},
		{"read-only", chmod(0o400), "mode 0400", "chmod 600"},
		{"closed", chmod(0), "mode 0000", "chmod 600"},
		{"setuid", chmod(0o600 | os.ModeSetuid), "mode 4600", "chmod 600"},
		{"symlink", replace(func(p string) error { return os.Symlink(p+".moved", p) }), "a symlink", "mcp-token create"},
		{"FIFO", replace(func(p string) error { return syscall.Mkfifo(p, 0o600) }), "a FIFO", "mcp-token create"},
		{"directory", replace(func(p string) error { return os.Mkdir(p, 0o700) }), "a directory", "mcp-token create"},
		{"empty", write(""), "size", "mcp-token rotate"},
		{"short", write(strings.Repeat("a", 31) + "\n"), "size", "mcp-token rotate"},
		{"blank", write(strings.Repeat(" ", 64)), "size", "mcp-token rotate"},
		{"long", write(strings.Repeat("a", 4097)), "size", "mcp-token rotate"},
		{"open directory", onDir(chmod(0o775)), "writable by others", "chmod 700"},
		{"another user's", giveAway, "another user", "chown"},
		{"another user's directory", onDir(giveAway), "another user", "chown"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d, token := withToken(t)
			if tt.fix == "chown" && os.Geteuid() != 0 {
				t.Skip("only root can give a file away")
			}
			must(t, tt.change(d.TokenFile()))
			for _, presented := range []string{token, ""} {
				id, err := d.Authenticate(presented)
				expectError(t, err, tt.why, tt.fix)
				if id != "" || strings.Contains(err.Error(), token) {
					t.Errorf("got id %q and error %v", id, err)
				}
			}
		})
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	d, token := withToken(b)
	for b.Loop() {
		if _, err := d.Authenticate(token); err != nil {
			b.Fatal(err)
		}
	}
}
