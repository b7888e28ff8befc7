// Package ledger records every request to a model, and refuses one that the
// owner's budget does not allow.
//
// A process has one [Ledger]. [Ledger.Open] puts a [Meter] in front of a turn's
// model, and the meter holds each attempt to the [Budget]. The records are in
// the store, so all processes count against the same limits.
package ledger

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"openprogram.internal/authority/audit"
	"openprogram.internal/sessions"
)

// These bound the wait for a busy database.
const (
	writeTimeout = 5 * time.Second
	closeTimeout = time.Second
)

// A Ledger is one process's access to the record that all of them share.
//
// Set the exported fields before first use. It is then safe for concurrent use.
type Ledger struct {
	Store *sessions.Store
	Log   *slog.Logger
	// Host labels every request.
	Host string
	// Budget returns the budget in force. It may be nil.
	Budget func() Budget

	used atomic.Bool

	mu sync.Mutex
	// unwritten is what the store has refused, oldest first. It goes with the next write.
	unwritten []sessions.Batch
}

// write records batches, and logs a fault instead of failing the turn. It outlasts
// ctx, since a cancelled request has been paid for too.
func (l *Ledger) write(ctx context.Context, batches ...sessions.Batch) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if err := l.tryWrite(ctx, batches...); err != nil {
		l.Log.Error("requests could not be recorded; they will go with the next", "error", err)
	}
}

func (l *Ledger) tryWrite(ctx context.Context, batches ...sessions.Batch) error {
	l.mu.Lock()
	batches, l.unwritten = slices.Concat(l.unwritten, batches), nil
	l.mu.Unlock()
	if len(batches) == 0 {
		return nil
	}
	err := l.Store.Record(ctx, batches...)
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.unwritten = append(batches, l.unwritten...)
	}
	return err
}

// Close makes a last attempt at whatever could not be recorded, and then calls
// [AuditKilledTurns]. If no meter was opened, it leaves the store untouched.
func (l *Ledger) Close(log *audit.Log) error {
	if !l.used.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := l.tryWrite(ctx); err != nil {
		return fmt.Errorf("record requests to models: %w", err)
	}
	return AuditKilledTurns(ctx, l.Store, log)
}
