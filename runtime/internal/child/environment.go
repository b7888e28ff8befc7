package child

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"openprogram.internal/runtime/tools/external"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// Environment returns the variables for the named command or upstream: the
// few of the host's that any program needs, and then its own. One that holds a
// secret is left out, with a warning, unless the host lets that be passed.
func Environment(host external.Host, name string, own map[string]string) []string {
	vars := map[string]string{"PATH": defaultPath}
	for _, entry := range host.Environ {
		if key, value, _ := strings.Cut(entry, "="); isInherited(key) {
			vars[key] = value
		}
	}
	maps.Copy(vars, own)

	var env []string
	for _, key := range slices.Sorted(maps.Keys(vars)) {
		entry := key + "=" + vars[key]
		if host.Secrets.In(host.Passable.Hide(entry)) {
			host.Log.Warn("a variable holds the token or a key, and is not passed on",
				"to", name, "variable", host.Secrets.Hide(key))
			continue
		}
		env = append(env, entry)
	}
	return env
}

func isInherited(key string) bool {
	switch key {
	case "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE":
		return true
	// Other LC_ names are left out, because people pass tokens through ssh under
	// that prefix.
	case "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME":
		return true
	}
	return false
}

func getenv(env []string, key string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// workingDir resolves dir against the child's HOME. It never uses the server's
// own directory, because the host chooses that.
func workingDir(dir string, env []string) (string, error) {
	if !filepath.IsAbs(dir) {
		home := getenv(env, "HOME")
		if !filepath.IsAbs(home) || !isDir(home) {
			home = "/"
		}
		dir = filepath.Join(home, dir)
	}
	if !isDir(dir) {
		return "", fmt.Errorf("there is no directory %s to run in: make it, or change dir in the config", dir)
	}
	return dir, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// locate searches the child's PATH, where [exec.LookPath] alone would search
// the server's. Relative entries are skipped: they would let the working
// directory choose the program.
func locate(program, dir string, env []string) (string, error) {
	if filepath.IsAbs(program) {
		return exec.LookPath(program)
	}
	if strings.ContainsRune(program, filepath.Separator) {
		return exec.LookPath(filepath.Join(dir, program))
	}
	search := getenv(env, "PATH")
	for _, entry := range filepath.SplitList(search) {
		if !filepath.IsAbs(entry) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(entry, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%q is not on the PATH %s: install it, or give its absolute path in the config", program, search)
}
