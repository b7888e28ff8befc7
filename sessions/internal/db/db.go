// Package db runs transactions on an SQLite file that many processes share.
// Any of them may be killed at any moment.
package db

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"zombiezen.com/go/sqlite"

	"openprogram.internal/sessions/internal/filelock"
)

// maxReaders bounds memory: each connection has a page cache of up to 2 MB.
const maxReaders = 3

// These are offsets in the lock file.
const (
	firstNamedByte = 16
	setupBytes     = firstNamedByte + 1<<62
	writerBytes    = setupBytes + filelock.MutexBytes
)

// lockTimeout bounds the wait for a process that is suspended with one of our
// locks, and for a program that does not use them, such as the sqlite3 shell.
const lockTimeout = 10 * time.Second

// A DB is state.db in a state directory. It is safe for concurrent use.
type DB struct {
	path       string
	lockPath   string
	fileNames  [3]string // These are the database, its log and the log's index.
	migrations []string

	setup   *filelock.Mutex
	writer  *filelock.Mutex
	readers chan struct{}

	// files is nil until the first open succeeds.
	files atomic.Pointer[fileSet]
	// damage is the first corruption that was found. Nothing is written after that.
	damage atomic.Pointer[Fault]
	// lingering is set from a deletion until the log has been emptied.
	lingering atomic.Bool

	mu sync.Mutex
	// idle is a stack that readers and the writer share. Work that comes one
	// call at a time thus uses one connection, whose cache stays valid.
	idle   []*sqlite.Conn
	closed bool
}

// New returns the database in dir, whose schema is the result of running the
// migrations in order. It does no I/O.
func New(dir string, migrations []string) *DB {
	path, lockPath := filepath.Join(dir, "state.db"), filepath.Join(dir, "turns.lock")
	return &DB{
		path:       path,
		lockPath:   lockPath,
		fileNames:  [3]string{path, path + "-wal", path + "-shm"},
		migrations: migrations,
		setup:      filelock.NewMutex(lockPath, setupBytes),
		writer:     filelock.NewMutex(lockPath, writerBytes),
		readers:    make(chan struct{}, maxReaders),
	}
}

// Close refuses further work. A transaction under way finishes, and then
// closes its own connection.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	var errs []error
	for _, conn := range db.idle {
		errs = append(errs, conn.Close())
	}
	db.idle, db.closed = nil, true
	if err := errors.Join(errs...); err != nil {
		return db.fault(err)
	}
	return nil
}

// Read runs work on one snapshot. Work must not call other methods of db.
func (db *DB) Read(ctx context.Context, work func(*Tx) error) error {
	return db.asReader(ctx, func(tx *Tx) error {
		tx.Exec("BEGIN")
		db.requireVersion(tx)
		return work(tx)
	})
}

// Write runs work and makes one synced commit, unless work fails or ctx ends
// first. Work must not call other methods of db.
func (db *DB) Write(ctx context.Context, work func(*Tx) error) error {
	return db.asWriter(ctx, func(tx *Tx) error { return db.commit(ctx, tx, work) })
}

// WriteUnsynced is [DB.Write] without the wait for the disk. The commit survives
// the death of the process, but a loss of power only once a later one is synced.
func (db *DB) WriteUnsynced(ctx context.Context, work func(*Tx) error) error {
	return db.asWriter(ctx, func(tx *Tx) error {
		tx.set("synchronous = NORMAL")
		defer func() {
			tx.end() // The setting cannot change inside a transaction.
			tx.set("synchronous = FULL")
		}()
		return db.commit(ctx, tx, work)
	})
}

func (db *DB) commit(ctx context.Context, tx *Tx, work func(*Tx) error) error {
	tx.execWithin(ctx, lockTimeout, "BEGIN IMMEDIATE")
	db.requireVersion(tx)
	if err := work(tx); err != nil {
		return err
	}
	// A write is short, and the outcome of its commit must be known. So it is
	// never interrupted, and this is the last point at which ctx counts.
	tx.fail(ctx.Err())
	tx.Exec("COMMIT")
	tx.fail(db.checkFiles())
	return nil
}

// asReader runs use with a connection. It waits while maxReaders others are
// reading.
func (db *DB) asReader(ctx context.Context, use func(*Tx) error) error {
	select {
	case db.readers <- struct{}{}:
		defer func() { <-db.readers }()
		return db.withConn(ctx, func(tx *Tx) error {
			tx.conn.SetInterrupt(ctx.Done())
			return use(tx)
		})
	case <-ctx.Done():
		return ctx.Err()
	}
}

// asWriter runs use with a connection, as the only writer among all processes.
// Writers queue on a file lock, because SQLite waits by polling, which can
// starve one of them.
func (db *DB) asWriter(ctx context.Context, use func(*Tx) error) error {
	if err := db.lock(ctx, db.writer); err != nil {
		return db.faultOrCancelled(ctx, err)
	}
	defer db.writer.Unlock()
	if damage := db.damage.Load(); damage != nil {
		return damage
	}
	return db.withConn(ctx, use)
}

// lock waits for a mutex, for at most lockTimeout.
func (db *DB) lock(ctx context.Context, mutex *filelock.Mutex) error {
	limited, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	err := mutex.Lock(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return &Fault{Locked, db.path, holderError(mutex.Holder())}
	}
	return err
}

// withConn runs use with a connection. A failed statement takes precedence over
// the error that use returns.
func (db *DB) withConn(ctx context.Context, use func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, err := db.takeConn(ctx)
	if err != nil {
		return db.faultOrCancelled(ctx, err)
	}
	defer db.returnConn(conn)

	tx := &Tx{conn: conn}
	defer tx.end()
	if err := use(tx); tx.err == nil {
		return err
	}
	if fault := db.fault(tx.err); fault.public == Corrupt && ctx.Err() == nil {
		db.damage.CompareAndSwap(nil, fault)
	}
	return db.faultOrCancelled(ctx, tx.err)
}

func (db *DB) takeConn(ctx context.Context) (*sqlite.Conn, error) {
	if err := db.checkFiles(); err != nil {
		return nil, err
	}
	if conn, err := db.popIdle(); conn != nil || err != nil {
		return conn, err
	}
	return db.open(ctx)
}

// popIdle returns an idle connection, or nil if there is none.
func (db *DB) popIdle() (*sqlite.Conn, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, errors.New("the store is closed")
	}
	if len(db.idle) == 0 {
		return nil, nil
	}
	conn := db.idle[len(db.idle)-1]
	db.idle = db.idle[:len(db.idle)-1]
	return conn, nil
}

func (db *DB) returnConn(conn *sqlite.Conn) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		_ = conn.Close() // Its commits are already synced.
		return
	}
	db.idle = append(db.idle, conn)
}

// A child that a killed process had just forked keeps that process's locks
// until it reaches exec. A few retries are enough to outlast it.
const (
	claimRetries = 5
	claimPause   = 5 * time.Millisecond
)

// Claim takes the lock on a name, against all processes. It returns
// [filelock.ErrHeld] if someone has it.
func (db *DB) Claim(ctx context.Context, name string) (*filelock.Lock, error) {
	for retries := 0; ctx.Err() == nil; retries++ {
		lock, err := filelock.Try(db.lockPath, byteOf(name))
		switch {
		case err == nil:
			return lock, nil
		case !errors.Is(err, filelock.ErrHeld):
			return nil, db.fault(err)
		case retries == claimRetries:
			return nil, err
		}
		time.Sleep(claimPause)
	}
	return nil, ctx.Err()
}

// Claimed reports whether any process has the lock on a name.
func (db *DB) Claimed(name string) (bool, error) {
	held, err := filelock.Held(db.lockPath, byteOf(name))
	if err != nil {
		return false, db.fault(err)
	}
	return held, nil
}

func byteOf(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return firstNamedByte + int64(binary.BigEndian.Uint64(sum[:])>>2)
}
