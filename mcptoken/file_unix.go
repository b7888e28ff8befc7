//go:build unix

package mcptoken

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// openNoFollowNoWait neither follows a symlink nor waits for a FIFO's other end.
const openNoFollowNoWait = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func ownedByUser(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// openLocked opens a directory and waits for its lock. Closing it unlocks it.
func openLocked(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			dir.Close()
			return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
	}
}
