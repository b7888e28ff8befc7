package sessions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"openprogram.internal/sessions/internal/db"
)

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
