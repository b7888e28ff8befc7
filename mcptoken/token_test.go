package mcptoken

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

const tokenName = "mcp_server_token"

func TestCreate(t *testing.T) {
	d, token := withToken(t)
	if secret, err := base64.RawURLEncoding.Strict().DecodeString(token); err != nil || len(secret) != 32 {
		t.Errorf("the token %q is %d bytes, %v", token, len(secret), err)
	}
	if again, err := d.Create(); !errors.Is(err, ErrExists) || again != "" {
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
			if tokens[i], err = d.Create(); err != nil && !errors.Is(err, ErrExists) {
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
	if _, err := d.Create(); !errors.Is(err, ErrExists) {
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
		{"create", Dir.Create, ErrExists, []string{tokenName}},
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
		for range 10 {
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
