package db

import (
	"context"
	"fmt"
	"iter"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// A Tx is a transaction. After a statement fails, later ones do nothing and
// yield no rows, nothing is committed, and that failure is returned in place of
// the work's own result. Callers therefore need not check each statement.
type Tx struct {
	conn *sqlite.Conn
	err  error
}

// Rows runs a query. Each [Row] is valid until the next is yielded. The loop's
// body may run any query except this same one.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		if tx.err != nil {
			return
		}
		stmt, err := tx.conn.Prepare(query)
		if err != nil {
			tx.fail(err)
			return
		}
		defer func() {
			tx.fail(stmt.Reset())
			tx.fail(stmt.ClearBindings()) // Otherwise the cached statement keeps a copy of each argument.
		}()
		for i, arg := range args {
			bind(stmt, i+1, arg)
		}
		row := &Row{stmt: stmt}
		for tx.err == nil {
			row.column = 0
			more, err := stmt.Step()
			tx.fail(err)
			if !more || !yield(row) {
				return
			}
		}
	}
}

// Int returns the first value of a query, or 0 if it has no rows.
func (tx *Tx) Int(query string, args ...any) int {
	for row := range tx.Rows(query, args...) {
		return row.Int()
	}
	return 0
}

// Exec runs a statement and returns the number of rows that it changed.
func (tx *Tx) Exec(query string, args ...any) int {
	for range tx.Rows(query, args...) {
	}
	return tx.conn.Changes()
}

// Insert runs a statement and returns the key of the row that it added.
func (tx *Tx) Insert(query string, args ...any) int64 {
	tx.Exec(query, args...)
	return tx.conn.LastInsertRowID()
}

// set changes a pragma, even after a failure. It bypasses the cache of
// statements, because some pragmas take effect when they are compiled.
func (tx *Tx) set(setting string) {
	tx.fail(sqlitex.ExecuteTransient(tx.conn, "PRAGMA "+setting, nil))
}

// execWithin runs a statement, and waits at most d for SQLite's locks. It polls
// in Go, because SQLite's own time-out cannot be interrupted.
func (tx *Tx) execWithin(ctx context.Context, d time.Duration, query string) {
	tx.conn.SetBusyTimeout(0)
	defer tx.conn.SetBlockOnBusy()
	for deadline := time.Now().Add(d); tx.err == nil; time.Sleep(5 * time.Millisecond) {
		tx.Exec(query)
		if !tx.busy() || time.Now().After(deadline) {
			return
		}
		tx.err = ctx.Err()
	}
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *Tx) busy() bool {
	return tx.err != nil && sqlite.ErrCode(tx.err).ToPrimary() == sqlite.ResultBusy
}

// end rolls back whatever has not been committed.
func (tx *Tx) end() {
	tx.conn.SetInterrupt(nil)
	if !tx.conn.AutocommitEnabled() {
		(&Tx{conn: tx.conn}).Exec("ROLLBACK")
	}
}

func bind(stmt *sqlite.Stmt, position int, arg any) {
	switch arg := arg.(type) {
	case string:
		stmt.BindText(position, arg)
	case []byte:
		stmt.BindBytes(position, arg)
	case int:
		stmt.BindInt64(position, int64(arg))
	case int64:
		stmt.BindInt64(position, arg)
	case bool:
		stmt.BindBool(position, arg)
	case time.Time:
		stmt.BindInt64(position, arg.UnixMicro())
	default:
		panic(fmt.Sprintf("db: cannot bind a %T", arg))
	}
}

// A Row hands out its columns from left to right.
type Row struct {
	stmt   *sqlite.Stmt
	column int
}

func (r *Row) next() int {
	r.column++
	return r.column - 1
}

// Key reads the next column as a row's key.
func (r *Row) Key() int64 { return r.stmt.ColumnInt64(r.next()) }

// Int reads the next column as a number.
func (r *Row) Int() int { return r.stmt.ColumnInt(r.next()) }

// Bool reads the next column as a truth value.
func (r *Row) Bool() bool { return r.stmt.ColumnBool(r.next()) }

// Time reads the next column as Unix microseconds.
func (r *Row) Time() time.Time { return time.UnixMicro(r.stmt.ColumnInt64(r.next())) }

// Text reads the next column as a string, which may hold any bytes.
func (r *Row) Text() string { return r.stmt.ColumnText(r.next()) }

// Bytes reads the next column as a blob, which is nil if empty.
func (r *Row) Bytes() []byte {
	column := r.next()
	size := r.stmt.ColumnLen(column)
	if size == 0 {
		return nil
	}
	data := make([]byte, size)
	r.stmt.ColumnBytes(column, data)
	return data
}
