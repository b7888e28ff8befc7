package programs

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"openprogram.internal/testscripts/internal/feed"
)

// linger holds a lock on a new file until it is killed; asking nicely is not
// enough. Unlike a process id, the lock tells a live process from a zombie.
func linger(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: linger FILE")
	}
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	file, err := os.Create(args[0] + ".new")
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), args[0]); err != nil {
		return err
	}
	time.Sleep(2 * feed.Patience) // outlast the wait of a failing test, and no more
	return file.Close()
}

// Lingering reports whether the linger that made the file is still running.
func Lingering(name string) (bool, error) {
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}
