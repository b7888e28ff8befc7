package sessions

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"openprogram.internal/sessions/internal/db"
)

// Money is an amount in billionths of a dollar, so that sums are exact.
type Money int64

// Dollar is the [Money] of one US dollar.
const Dollar Money = 1e9

// Dollars returns m in dollars.
func (m Money) Dollars() float64 { return float64(m) / float64(Dollar) }

// Tokens are what a model read and wrote.
type Tokens struct {
	Input      int // including Cached and CacheWrite
	Cached     int
	CacheWrite int
	Output     int // including Reasoning
	Reasoning  int
}

// A Request is the ledger's record of one request to a model. It holds no text,
// and outlives its session.
type Request struct {
	// Time is when the request ended.
	Time                                 time.Time
	Host, Project, Session, Agent, Model string
	Outcome                              string
	// StartsTurn marks the first request of a turn.
	StartsTurn bool

	Tokens
	Estimated bool
	// Cost counts only if Priced is set.
	Cost   Money
	Priced bool
}

// A Batch is some of the requests of one turn.
type Batch struct {
	Requests []Request
	// PromptID names the turn. It may be empty if this is the turn's only batch.
	PromptID string
	// Last is set once the turn has ended. Until then, [Store.CloseKilledTurns]
	// will report the turn if its process dies.
	Last bool
}

// Record adds to the ledger without waiting for the disk. What it adds survives
// the death of the process, and a loss of power once anything later is stored.
func (s *Store) Record(ctx context.Context, batches ...Batch) error {
	return s.db.WriteUnsynced(ctx, func(tx *db.Tx) error {
		for _, batch := range batches {
			insertBatch(tx, batch)
		}
		return nil
	})
}

func insertBatch(tx *db.Tx, batch Batch) {
	openTurn := messageIDs.key(batch.PromptID)
	if batch.Last && openTurn != 0 {
		closeTurn(tx, openTurn)
		openTurn = 0
	}
	for _, r := range batch.Requests {
		insertRequest(tx, r, openTurn)
	}
}

func closeTurn(tx *db.Tx, prompt int64) {
	tx.Exec("UPDATE requests SET open_turn = 0 WHERE open_turn <> 0 AND open_turn = +?", prompt)
}

func insertRequest(tx *db.Tx, r Request, openTurn int64) {
	at := r.Time.UnixMicro()
	newest, before := runningTotal(tx, math.MaxInt64)
	late := at <= newest // Another writer came first, or the clock was put back.
	if late {
		for tx.Int("SELECT 1 FROM requests WHERE at = ?", at) != 0 {
			at++
		}
		_, before = runningTotal(tx, at)
	}
	var cost int64
	if r.Priced {
		cost = int64(r.Cost)
	}
	tokens := r.Input + r.Output
	tx.Exec("INSERT INTO requests VALUES (?, ?, ?, ? + ?, ?, ?, ?, ?, ?, ?, ?, ?, iif(?, ?, NULL), ?, ?, ?, ?, ?, ?)",
		at, before.Tokens+tokens, int64(before.Cost)+cost, before.Turns, r.StartsTurn, r.StartsTurn, openTurn,
		r.Input, r.Cached, r.CacheWrite, r.Output, r.Reasoning, r.Estimated, r.Priced, cost,
		r.Outcome, r.Session, r.Agent, r.Model, r.Host, r.Project)
	if late {
		tx.Exec(`UPDATE requests SET running_tokens = running_tokens + ?, running_cost = running_cost + ?,
			running_turns = running_turns + ? WHERE at > +?`, tokens, cost, r.StartsTurn, at)
	}
}

// Spent is what budgets count. Cost leaves out what has no price.
type Spent struct {
	Tokens, Turns int
	Cost          Money
}

// runningTotal returns the sum of all rows up to and including a time, and the
// time of the last of them, which is -1 if there is none.
func runningTotal(tx *db.Tx, upTo int64) (at int64, _ Spent) {
	for row := range tx.Rows(`SELECT at, running_tokens, running_turns, running_cost FROM requests
		WHERE at <= +? ORDER BY at DESC LIMIT 1`, upTo) {
		return row.Key(), Spent{Tokens: row.Int(), Turns: row.Int(), Cost: Money(row.Key())}
	}
	return -1, Spent{}
}

// SpentBetween sums the requests that ended at or after from, and before to. It
// reads two rows, whatever the size of the ledger.
func (s *Store) SpentBetween(ctx context.Context, from, to time.Time) (Spent, error) {
	return read(ctx, s.All(), func(tx *db.Tx) (Spent, error) {
		_, start := runningTotal(tx, from.UnixMicro()-1)
		_, end := runningTotal(tx, to.UnixMicro()-1)
		return Spent{Tokens: end.Tokens - start.Tokens, Turns: end.Turns - start.Turns, Cost: end.Cost - start.Cost}, nil
	})
}

// NthTurn returns the time of the nth turn at or after from, counting from 1,
// or [ErrNotFound]. A turn's time is that of its first request.
func (s *Store) NthTurn(ctx context.Context, from time.Time, n int) (time.Time, error) {
	return read(ctx, s.All(), func(tx *db.Tx) (time.Time, error) {
		for row := range tx.Rows("SELECT at FROM requests WHERE at >= +? AND starts_turn ORDER BY at LIMIT 1 OFFSET +?", from, n-1) {
			return row.Time(), nil
		}
		return time.Time{}, notFound("turn")
	})
}

// A KilledTurn is one whose process died after it had recorded requests.
type KilledTurn struct {
	SessionID string
	Total
	prompt int64
}

// CloseKilledTurns calls report for each killed turn that no process has yet
// reported. A turn whose session is in use again is left for a later call, and
// so are those from the first error on. Report must not use the store.
func (s *Store) CloseKilledTurns(ctx context.Context, report func(KilledTurn) error) error {
	// Usually there is none, and then no writer has to wait.
	if killed, err := read(ctx, s.All(), s.killedTurns); err != nil || len(killed) == 0 {
		return err
	}
	var reportErr error
	err := s.db.WriteUnsynced(ctx, func(tx *db.Tx) error {
		killed, err := s.killedTurns(tx)
		for _, turn := range killed {
			if reportErr = report(turn); reportErr != nil {
				break
			}
			closeTurn(tx, turn.prompt)
		}
		return err
	})
	return errors.Join(err, reportErr)
}

// killedTurns is exact only under the write lock. A live turn closes its rows
// before it lets go of its session.
func (s *Store) killedTurns(tx *db.Tx) (killed []KilledTurn, _ error) {
	for row := range tx.Rows("SELECT session, " + totalColumns + ", open_turn FROM requests WHERE open_turn <> 0 GROUP BY open_turn") {
		turn := KilledTurn{SessionID: row.Text(), Total: scanTotal(row), prompt: row.Key()}
		inUse, err := s.db.Claimed(turn.SessionID)
		if err != nil {
			return nil, err
		}
		if !inUse {
			killed = append(killed, turn)
		}
	}
	return killed, nil
}

// A Total sums some of the ledger's requests.
type Total struct {
	Requests int
	Usage
	// Cost is that of the requests that have a price.
	Cost Money
	// Unpriced and Estimated count the requests with no price, and those whose
	// tokens are a guess.
	Unpriced, Estimated int
}

// CostUSD returns the whole cost in dollars, or nil if any of it is unknown.
func (t Total) CostUSD() *float64 {
	if t.Unpriced > 0 {
		return nil
	}
	return new(t.Cost.Dollars())
}

// Add adds other to t.
func (t *Total) Add(other Total) {
	t.Requests += other.Requests
	t.Input += other.Input
	t.Cached += other.Cached
	t.Output += other.Output
	t.Cost += other.Cost
	t.Unpriced += other.Unpriced
	t.Estimated += other.Estimated
}

const totalColumns = "count(*), sum(input_tokens), sum(cached_tokens), sum(output_tokens), sum(cost), sum(cost IS NULL), sum(estimated)"

func scanTotal(row *db.Row) Total {
	return Total{
		Requests: row.Int(), Usage: Usage{Input: row.Int(), Cached: row.Int(), Output: row.Int()},
		Cost: Money(row.Key()), Unpriced: row.Int(), Estimated: row.Int(),
	}
}

// SessionSpending sums the requests of some sessions, on all their branches,
// from a time on. The zero time means all. The sessions need no longer exist.
// It reads every request since that time, whatever its session.
func (s *Store) SessionSpending(ctx context.Context, since time.Time, sessionIDs ...string) (Total, error) {
	return read(ctx, s.All(), func(tx *db.Tx) (Total, error) { return sessionSpending(tx, since, sessionIDs), nil })
}

func sessionSpending(tx *db.Tx, since time.Time, sessionIDs []string) (total Total) {
	ids := string(encodeRecord(sessionIDs))
	for row := range tx.Rows("SELECT "+totalColumns+" FROM requests WHERE at >= +? AND session IN (SELECT value FROM json_each(?))", since, ids) {
		total = scanTotal(row)
	}
	return total
}

// A Grouping is what [Store.Spending] sums by.
type Grouping string

// Days are those of the local time zone, written as "2006-01-02".
const (
	ByDay     Grouping = "day"
	ByModel   Grouping = "model"
	ByAgent   Grouping = "agent"
	ByHost    Grouping = "host"
	ByProject Grouping = "project"
	BySession Grouping = "session"
)

// Groupings returns every grouping.
func Groupings() []Grouping { return []Grouping{ByDay, ByModel, ByAgent, ByHost, ByProject, BySession} }

// A Group is the total of the requests that share a key.
type Group struct {
	Key string
	Total
}

// Spending sums the ledger from a time on. Days come oldest first, and other
// groups dearest first.
func (s *Store) Spending(ctx context.Context, since time.Time, by Grouping) ([]Group, error) {
	if !slices.Contains(Groupings(), by) {
		return nil, fmt.Errorf("cannot group by %q", by)
	}
	return read(ctx, s.All(), func(tx *db.Tx) (groups []Group, _ error) {
		if by == ByDay {
			return spendingByDay(tx, since), nil
		}
		// The other groupings are the names of columns.
		for row := range tx.Rows(fmt.Sprintf(`SELECT %s AS name, %s FROM requests WHERE at >= ?
			GROUP BY name ORDER BY sum(cost) DESC, sum(input_tokens + output_tokens) DESC, name`, by, totalColumns), since) {
			groups = append(groups, Group{row.Text(), scanTotal(row)})
		}
		return groups, nil
	})
}

func spendingByDay(tx *db.Tx, since time.Time) (days []Group) {
	for {
		first := tx.Int("SELECT at FROM requests WHERE at >= +? ORDER BY at LIMIT 1", since)
		if first == 0 {
			return days
		}
		at := time.UnixMicro(int64(first))
		_, end := DayOf(at)
		for row := range tx.Rows("SELECT "+totalColumns+" FROM requests WHERE at >= +? AND at < +?", at, end) {
			days = append(days, Group{at.Format(time.DateOnly), scanTotal(row)})
		}
		since = end
	}
}

// DayOf returns the first moment of t's day, and of the next, in t's time zone.
func DayOf(t time.Time) (start, end time.Time) {
	year, month, day := t.Date()
	return midnight(year, month, day, t.Location()), midnight(year, month, day+1, t.Location())
}

// midnight allows for zones where summer time skips midnight, which
// [time.Date] may then place in the evening before.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Hour() > 12 {
		_, t = t.ZoneBounds()
	}
	return t
}
