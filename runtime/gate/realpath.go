package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// The kernel gives up at about the same sizes.
const (
	maxSymlinks   = 40
	maxPathLength = 4096
)

// RealPath resolves every symlink in an absolute path. Unlike
// [filepath.EvalSymlinks] it accepts a path that does not exist yet, and
// follows a dangling link to where a write through it would land.
func RealPath(abs string) (string, error) {
	if !filepath.IsAbs(abs) || len(abs) > maxPathLength {
		return "", fmt.Errorf("not an absolute path of at most %d bytes", maxPathLength)
	}
	resolved, rest, links := "/", abs, 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" {
			continue
		}
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		switch {
		case err == nil:
			links++
			if links > maxSymlinks {
				return "", fmt.Errorf("resolve %s: %w", abs, syscall.ELOOP)
			}
			if filepath.IsAbs(target) {
				resolved = "/"
			}
			rest = target + "/" + rest
		case isNotSymlink(err) && !strings.ContainsRune(name, 0):
			resolved = next
		default:
			return "", err
		}
	}
	return resolved, nil
}

func isNotSymlink(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
