// Package mcptoken keeps mcp-serve's state directory and the token in it.
//
// Start at [Locate], which returns a [Dir]. The server checks what a host
// presents with [Dir.Authenticate], and the mcp-token command manages the token
// with [Dir.Create], [Dir.Rotate] and [Dir.Revoke].
//
// Errors are for the owner: they name the cause and the fix, and never hold a
// token.
package mcptoken

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Dir is the absolute path of a state directory, which need not exist yet.
type Dir string

const defaultDir = "~/.mcp-serve"

// Locate returns the directory that --state-dir names, or the default if the
// value is empty. A leading "~" is expanded.
func Locate(flagValue string) (Dir, error) {
	home, _ := os.UserHomeDir() // It is needed only if the path starts with ~.
	path, err := ExpandHome(cmp.Or(flagValue, defaultDir), home)
	if err != nil {
		return "", errors.New("cannot find the home directory: set HOME to an absolute path, or give one with --state-dir")
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("locate the state directory: %w; give --state-dir an absolute path", err)
	}
	return Dir(abs), nil
}

// TokenFile is the path of the token.
func (d Dir) TokenFile() string { return d.file("mcp_server_token") }

// ConfigFile is the default path of the owner's settings.
func (d Dir) ConfigFile() string { return d.file("config.json") }

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }

// Ensure makes the directory, with mode 0700, if it is missing. One that exists
// must be private, and is left as it is: it may have other uses.
func (d Dir) Ensure() error {
	err := makeDirs(string(d))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("make the state directory: %w; name another with --state-dir", err)
	}
	return d.checkPrivate()
}

// makeDirs is [os.MkdirAll] with a mode that the umask cannot narrow.
func makeDirs(path string) error {
	err := os.Mkdir(path, 0o700)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := makeDirs(parent); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		err = os.Mkdir(path, 0o700)
	}
	if err != nil {
		return err
	}
	return os.Chmod(path, 0o700)
}

// Private reports whether the directory exists, is the user's own, and can be
// written by no one else.
func (d Dir) Private() bool { return d.checkPrivate() == nil }

func (d Dir) checkPrivate() error {
	info, err := os.Stat(string(d))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return d.errNoToken()
	case err != nil:
		return fmt.Errorf("look at the state directory: %w; fix that path, or name another with --state-dir", err)
	case !info.IsDir():
		return fmt.Errorf("the state directory %s is not a directory: move it away, or name another with --state-dir", d)
	case !ownedByUser(info):
		return errNotOwned(string(d))
	case info.Mode()&0o022 != 0:
		return fmt.Errorf("the state directory %s is writable by others (mode %04o): run `chmod 700 %s`",
			d, info.Mode().Perm(), ShellQuote(string(d)))
	}
	return nil
}

func errNotOwned(path string) error {
	return fmt.Errorf("%s is owned by another user: work as its owner, or run `sudo chown %d %s`", path, os.Geteuid(), ShellQuote(path))
}

const principalPrefix = "owner/install/"

type ownerRecord struct {
	Principal string `json:"principal_id"`
}

// Principal returns the id of this installation's owner, which outlasts any
// token. The first call makes it; the directory must exist.
func (d Dir) Principal() (string, error) {
	path := d.file("owner.json")
	id, err := d.readPrincipal(path)
	if errors.Is(err, fs.ErrNotExist) {
		// If several processes race, one link succeeds and all of them read that id.
		if err := d.install(path, newOwnerRecord(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("save the owner's id: %w; see that %s exists, is writable and its disk has room", err, d)
		}
		id, err = d.readPrincipal(path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s: %w; restore it from a backup, or move it away to have a new id made", path, err)
	}
	return id, nil
}

func newOwnerRecord() []byte {
	var id [8]byte
	rand.Read(id[:])
	record, _ := json.Marshal(ownerRecord{principalPrefix + hex.EncodeToString(id[:])}) // A string always marshals.
	return append(record, '\n')
}

func (d Dir) readPrincipal(path string) (string, error) {
	content, info, err := readSmallFile(path)
	if err != nil {
		return "", err
	}
	d.removeDraftOf(info)
	var record ownerRecord
	err = json.Unmarshal(content, &record)
	digits, ok := strings.CutPrefix(record.Principal, principalPrefix)
	if err != nil || !ok || len(digits) != 16 || strings.Trim(digits, "0123456789abcdef") != "" {
		return "", errors.New(`it does not hold {"principal_id":"` + principalPrefix + `<16 hex digits>"}`)
	}
	return record.Principal, nil
}

// ExportLine returns a POSIX shell command that sets [EnvVar] from the token's
// file, so that the token stays out of the shell's history.
func (d Dir) ExportLine() string {
	return "export " + EnvVar + `="$(cat ` + ShellQuote(d.TokenFile()) + `)"`
}

// command returns, in backquotes, the mcp-token command line that runs the
// named subcommand on d.
func (d Dir) command(name string) string {
	if byDefault, _ := Locate(""); d != byDefault {
		name += " --state-dir " + ShellQuote(string(d))
	}
	return "`mcp-token " + name + "`"
}

// ShellQuote returns s as one word for a POSIX shell, in quotes if it needs
// them.
func ShellQuote(s string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if s != "" && strings.Trim(s, safe) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// ExpandHome replaces the ~ of "~" and "~/…" with home, and leaves anything else
// alone. Hosts start programs without a shell, so nothing else would expand it.
func ExpandHome(path, home string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	if !filepath.IsAbs(home) {
		return "", errors.New("~ cannot be expanded, as the home directory is unknown; set HOME, or write an absolute path")
	}
	return filepath.Clean(home) + path[1:], nil
}
