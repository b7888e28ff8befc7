package db

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitemigration"
)

// applicationID marks the file as ours. It reads "MCPS".
const applicationID = 0x4d435053

// open makes a connection, and brings the file up to date. One process does
// so at a time, which keeps creation and migration free of races.
func (db *DB) open(ctx context.Context) (*sqlite.Conn, error) {
	if err := db.lock(ctx, db.setup); err != nil {
		return nil, err
	}
	defer db.setup.Unlock()

	if db.files.Load() == nil {
		if err := db.create(); err != nil {
			return nil, err
		}
	}
	conn, err := sqlite.OpenConn(db.path, sqlite.OpenReadWrite)
	if err != nil {
		return nil, err
	}
	err = db.prepare(ctx, conn)
	if err == nil {
		err = db.rememberFiles()
	}
	if err != nil {
		_ = conn.Close() // The first error is the one worth reporting.
		return nil, err
	}
	return conn, nil
}

func (db *DB) prepare(ctx context.Context, conn *sqlite.Conn) error {
	tx := &Tx{conn: conn}
	defer tx.end()
	conn.SetInterrupt(ctx.Done())

	version := db.readVersion(tx)
	tx.Exec("PRAGMA synchronous = FULL")
	tx.Exec("PRAGMA foreign_keys = ON")
	tx.Exec("PRAGMA secure_delete = ON")
	tx.Exec("PRAGMA temp_store = MEMORY")
	tx.Exec("PRAGMA journal_size_limit = 8388608")
	tx.execWithin(ctx, lockTimeout, "PRAGMA journal_mode = WAL")
	if tx.err == nil && version < len(db.migrations) {
		tx.err = sqlitemigration.Migrate(ctx, conn, sqlitemigration.Schema{AppID: applicationID, Migrations: db.migrations})
	}
	db.requireVersion(tx)
	return tx.err
}

// readVersion returns the file's schema version. It only reads, and fails tx if
// the file is not one that this release may change.
func (db *DB) readVersion(tx *Tx) int {
	tx.Exec("BEGIN")
	id := tx.Int("PRAGMA application_id")
	version := tx.Int("PRAGMA user_version")
	objects := tx.Int("SELECT count(*) FROM sqlite_schema")
	tx.Exec("COMMIT")

	blank := id == 0 && version == 0 && objects == 0
	if !blank && (id != applicationID || version < 0) {
		tx.fail(&Fault{Corrupt, db.path, errors.New("the file is another program's database")})
	} else if version > len(db.migrations) {
		tx.fail(db.wrongVersion(version))
	}
	return version
}

// requireVersion fails tx if another release has migrated the file.
func (db *DB) requireVersion(tx *Tx) {
	if version := tx.Int("PRAGMA user_version"); version != len(db.migrations) {
		tx.fail(db.wrongVersion(version))
	}
}

func (db *DB) wrongVersion(version int) *Fault {
	known := len(db.migrations)
	if version > known {
		return &Fault{NewerSchema, db.path, fmt.Errorf("schema version %d is newer than this release's %d", version, known)}
	}
	return &Fault{Corrupt, db.path, fmt.Errorf("schema version went back from %d to %d", known, version)}
}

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
