package gate

import "golang.org/x/sys/unix"

// isLinkFree reports, with one look-up in place of one for each element, that
// a path exists and has no symlink in it. False says nothing.
func isLinkFree(abs string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, abs, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return err == nil && unix.Close(fd) == nil
}
