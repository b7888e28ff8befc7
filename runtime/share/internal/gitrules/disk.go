package gitrules

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxFileSize = 4 << 20

// readFollowing is readRegular for a file that may be a symlink.
func readFollowing(path string) (string, error) { return readRegular(path, os.Stat) }

// readRegular returns nothing for what is missing or not a regular file.
func readRegular(path string, stat func(string) (fs.FileInfo, error)) (string, error) {
	info, err := stat(path)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return "", unlessMissing(err)
	case info.Size() > maxFileSize:
		return "", fmt.Errorf("%s is over %d MiB", path, maxFileSize>>20)
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, info.Size()))
	return string(content), err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// ignoresCase reports whether dir is on a file system that ignores letter
// case. It tries the names that dir most likely holds, and then dir's own.
func ignoresCase(dir string) bool {
	for _, path := range []string{filepath.Join(dir, ignoreFile), filepath.Join(dir, gitDir), filepath.Join(dir, attributesFile), dir} {
		written, err := os.Lstat(path)
		if err != nil {
			continue
		}
		parent, name := filepath.Split(path)
		otherCase := strings.ToUpper(name)
		if otherCase == name {
			otherCase = strings.ToLower(name)
		}
		other, err := os.Lstat(parent + otherCase)
		return otherCase != name && err == nil && os.SameFile(written, other)
	}
	return false
}
