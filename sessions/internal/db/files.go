package db

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A fileSet identifies the database, its log and the log's index.
type fileSet [3]fs.FileInfo

// create makes an empty database if there is none, so that SQLite's own files
// inherit its mode. It never opens an existing one: closing that descriptor
// would drop the locks that SQLite holds for this process.
func (db *DB) create() error {
	file, err := os.OpenFile(db.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return db.requireWritable()
	}
	if err != nil {
		return err
	}
	// A server whose database was deleted may still hold the old index, which
	// SQLite would then take to describe the new one.
	if err := os.Remove(db.path + "-shm"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, file.Close())
	}
	return file.Close()
}

// requireWritable reports a wrong file type or permission by name. SQLite would
// say only "unable to open", or would silently open the file read-only.
func (db *DB) requireWritable() error {
	info, err := os.Lstat(db.path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return &Fault{Corrupt, db.path, errors.New("not a regular file")}
	}
	for _, name := range append(db.fileNames[:], filepath.Dir(db.path)) {
		if err := unix.Access(name, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return &fs.PathError{Op: "write", Path: name, Err: err}
		}
	}
	return nil
}

// rememberFiles records which files the first connection opened, and checks
// that later connections opened the same ones. SQLite does not remove them
// while any connection is open.
func (db *DB) rememberFiles() error {
	if db.files.Load() != nil {
		return db.checkFiles()
	}
	var files fileSet
	for i, name := range db.fileNames {
		var err error
		if files[i], err = os.Lstat(name); err != nil {
			return err
		}
	}
	db.files.Store(&files)
	return nil
}

// checkFiles fails if a remembered file has been deleted, replaced or emptied.
// SQLite would go on writing to the old file, and those writes would be lost.
func (db *DB) checkFiles() error {
	files := db.files.Load()
	if files == nil {
		return nil
	}
	for i, name := range db.fileNames {
		info, err := os.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !os.SameFile(info, files[i]):
			return &Fault{Deleted, db.path, fmt.Errorf("%s was deleted or replaced while in use", filepath.Base(name))}
		case err != nil:
			return err
		case name == db.path && info.Size() == 0:
			return &Fault{Corrupt, db.path, errors.New("the file was emptied while in use")}
		}
	}
	return nil
}
