package db

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Check reads the whole file, search indexes included, and then runs each of
// checks, which are queries whose rows describe what is wrong. Last, it makes
// sure that a write would get its turn.
func (db *DB) Check(ctx context.Context, checks ...string) error {
	if err := db.checkContents(ctx, checks); err != nil {
		return err
	}
	return db.Write(ctx, func(*Tx) error { return nil })
}

func (db *DB) checkContents(ctx context.Context, checks []string) error {
	return db.Read(ctx, func(tx *Tx) error {
		damaged := func(what error) { tx.fail(&Fault{Corrupt, db.path, what}) }
		for row := range tx.Rows("PRAGMA integrity_check(1)") {
			if verdict := row.Text(); verdict != "ok" {
				damaged(fmt.Errorf("integrity check: %q", verdict))
			}
		}
		for row := range tx.Rows("PRAGMA foreign_key_check") {
			damaged(fmt.Errorf("a row of %s belongs to nothing", row.Text()))
		}
		for _, check := range checks {
			for row := range tx.Rows(check) {
				damaged(errors.New(row.Text()))
			}
		}
		return nil
	})
}

// Backup copies one snapshot to a new private file, while writers go on.
func (db *DB) Backup(ctx context.Context, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("back up to %s: %w; choose another name", file, fs.ErrExist)
	}
	if err := db.backup(ctx, file); err != nil {
		return fmt.Errorf("back up to %s: %w", file, err)
	}
	return nil
}

func (db *DB) backup(ctx context.Context, file string) error {
	// The path is made absolute, so that SQLite cannot take it for a URI.
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".backup-*")
	if err != nil {
		return err
	}
	defer func() {
		_ = temp.Close() // By now the file is either synced or unwanted.
		_ = os.Remove(temp.Name())
		_ = os.Remove(temp.Name() + "-journal")
	}()

	err = db.asReader(ctx, func(tx *Tx) error {
		db.requireVersion(tx)
		tx.Exec("VACUUM INTO ?", temp.Name())
		return nil
	})
	if err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := install(temp.Name(), file); err != nil {
		return err
	}
	return syncDir(dir)
}

// install renames temp to file, unless file exists. It reserves the name by
// creating it, since the drives that backups go to often have no hard links.
func install(temp, file string) error {
	reserved, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(reserved.Close(), os.Rename(temp, file)); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	return nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

const (
	// logTimeout bounds the wait for readers to leave the log.
	logTimeout = 2 * time.Second
	logPause   = 20 * time.Millisecond
)

// Erase is [DB.Write] for a deletion. It then empties the log, where old copies
// of the deleted text would otherwise linger. The deletion stands whether or
// not that succeeds: see [DB.Lingering].
func (db *DB) Erase(ctx context.Context, work func(*Tx) error) error {
	if err := db.Write(ctx, work); err != nil {
		return err
	}
	db.emptyLog(ctx)
	return nil
}

// Lingering reports whether the last attempt to empty the log failed, so that
// deleted text may still be on the disk.
func (db *DB) Lingering() bool { return db.lingering.Load() }

// emptyLog lets other writers in between its attempts.
func (db *DB) emptyLog(ctx context.Context) {
	for deadline := time.Now().Add(logTimeout); ; time.Sleep(logPause) {
		var blocked bool
		err := db.asWriter(ctx, func(tx *Tx) error {
			tx.conn.SetBusyTimeout(0)
			defer tx.conn.SetBlockOnBusy()
			blocked = tx.Int("PRAGMA wal_checkpoint(TRUNCATE)") != 0
			return nil
		})
		if !blocked || time.Now().After(deadline) {
			db.lingering.Store(blocked || err != nil)
			return
		}
	}
}

// Space returns the size of the database in bytes, and how much of it is unused.
func (db *DB) Space(ctx context.Context) (size, unused int64, err error) {
	err = db.Read(ctx, func(tx *Tx) error {
		page := int64(tx.Int("PRAGMA page_size"))
		size, unused = page*int64(tx.Int("PRAGMA page_count")), page*int64(tx.Int("PRAGMA freelist_count"))
		return nil
	})
	return size, unused, err
}

// Compact rewrites the file without its unused pages, and empties the log.
// Other writers wait meanwhile.
func (db *DB) Compact(ctx context.Context) error {
	err := db.asWriter(ctx, func(tx *Tx) error {
		db.requireVersion(tx)
		tx.set("temp_store = FILE") // The copy may be larger than memory.
		defer tx.set("temp_store = MEMORY")
		tx.conn.SetInterrupt(ctx.Done())
		defer tx.conn.SetInterrupt(nil)
		tx.execWithin(ctx, lockTimeout, "VACUUM")
		return nil
	})
	if err == nil {
		db.emptyLog(ctx)
	}
	return err
}
