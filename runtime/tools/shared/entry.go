package shared

import (
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"

	"openprogram.internal/authority"
)

// A handle is an open directory, which closes when its last user releases it.
type handle struct {
	*os.Root
	users atomic.Int32
}

func (h *handle) retain() *handle {
	h.users.Add(1)
	return h
}

func (h *handle) release() {
	if h.users.Add(-1) == 0 {
		h.Close()
	}
}

// An entry is a file or directory that has been seen in an open directory.
// Opening it gives the very thing that was seen, or fails: on its own, an
// [os.Root] would follow a new symlink to a hidden file in the same share.
type entry struct {
	parent *handle
	name   string
	info   fs.FileInfo

	folder  *folder
	path    authority.Path
	shown   string  // <share>/<relative>
	ignores ignores // in force inside it, if it is a directory
}

// mustBeDir, after a name, makes opening a FIFO fail where it would block.
const mustBeDir = "/."

// topEntry returns dir as an entry of itself.
func topEntry(dir string) (*entry, error) {
	root, err := os.OpenRoot(dir + mustBeDir)
	if err != nil {
		return nil, err
	}
	return entryIn((&handle{Root: root}).retain(), ".")
}

// entryIn takes over the caller's use of parent.
func entryIn(parent *handle, name string) (*entry, error) {
	info, err := parent.Lstat(name)
	if err != nil {
		parent.release()
		return nil, err
	}
	return &entry{parent: parent, name: name, info: info}, nil
}

func (e *entry) release() { e.parent.release() }

// descend releases e, and returns its child.
func (e *entry) descend(name string) (*entry, error) {
	defer e.release()
	dir, err := e.openDir()
	if err != nil {
		return nil, err
	}
	return entryIn(dir, name)
}

func (e *entry) openDir() (*handle, error) {
	switch {
	case !e.info.IsDir():
		return nil, syscall.ENOTDIR
	case e.name == ".":
		return e.parent.retain(), nil
	}
	root, err := e.parent.OpenRoot(e.name + mustBeDir)
	if err != nil {
		return nil, err
	}
	if err := e.confirm(root.Stat(".")); err != nil {
		root.Close()
		return nil, err
	}
	return (&handle{Root: root}).retain(), nil
}

func (e *entry) openFile() (*os.File, error) {
	file, err := e.parent.OpenFile(e.name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if err := e.confirm(file.Stat()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// confirm checks what was opened against what was seen, and notes its size.
func (e *entry) confirm(opened fs.FileInfo, err error) error {
	if err != nil {
		return err
	}
	if !os.SameFile(e.info, opened) || e.info.Mode().Type() != opened.Mode().Type() {
		return errReplaced
	}
	e.info = opened
	return nil
}
