package reliability

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestReviewFaults holds reviews to one rule, whatever goes wrong: a file counts as
// reviewed only if a model was sent all of it, and finished.
//
// A trial is one review of a random change, over a few rounds. Its model strikes the
// rounds with [reviewFaults], and keeps its own record, by which [trial.judge] goes.
func TestReviewFaults(t *testing.T) {
	t.Parallel()
	const (
		desks       = 4 // A retry's pause leaves the processors to the others.
		maxFailures = 3 // at each desk
	)
	var (
		start  = time.Now()
		wanted = size(120, 10_000)
		counts = &trialCounts{of: map[string]map[string]int{}}
		all    []*desk
	)
	for range desks {
		all = append(all, newDesk(t))
	}
	together(t, desks, func(i int) error {
		// Each kind of fault is the first of some trial, even in a short run.
		for n, faults, failures := i, 0, 0; (faults < wanted/desks || n < len(reviewFaults())) && failures < maxFailures; n += desks {
			trial := newTrial(all[i], n, random(t, n), counts)
			if err := trial.run(); err != nil {
				t.Errorf("trial %d: %v\n%s", n, err, strings.Join(trial.story, "\n"))
				failures++
			}
			faults += trial.faults
		}
		return nil
	})
	for _, d := range all {
		d.close()
	}

	t.Logf("it took %v", time.Since(start).Round(time.Second))
	counts.log(t)
	if *soak {
		for _, f := range reviewFaults() {
			if f.name != fullDisk || canLimitFiles {
				counts.expect(t, "faults", f.name)
			}
		}
		counts.expect(t, "verdicts", "clean", "findings", "empty", "incomplete")
	}
}

// A trial is one review.
type trial struct {
	*desk
	number int
	rng    *rand.Rand
	counts *trialCounts
	// first is the fault that strikes at the first chance.
	first reviewFault

	reviewID string
	faults   int
	// story says what has happened, for a failure's message.
	story []string
	record
}

func newTrial(d *desk, number int, rng *rand.Rand, counts *trialCounts) *trial {
	faults := reviewFaults()
	return &trial{desk: d, number: number, rng: rng, counts: counts, first: faults[number%len(faults)]}
}

// run takes up to three rounds with faults, and then often one with none.
func (tr *trial) run() error {
	if err := tr.repo.begin(tr.rng, tr.number); err != nil {
		return err
	}
	tr.counts.add("reviews", fmt.Sprint("of ", len(tr.repo.now.changedFrom(tr.repo.base)), " files"))
	faulty := pick(tr.rng, 1, 2, 2, 3)
	if tr.number >= len(reviewFaults()) && oneIn(tr.rng, 25) {
		faulty = 0
	}
	var agents []string
	for n := range max(faulty+tr.rng.IntN(2), 1) {
		if n == 0 || oneIn(tr.rng, 8) {
			agents = pick(tr.rng, [][]string{{"main"}, {"main"}, {"second"}, {"main", "second"}}...)
		}
		if tr.reviewID != "" && oneIn(tr.rng, 2) {
			what, err := tr.repo.revise(tr.rng)
			if tr.tell("between rounds: %s", what); err != nil {
				return err
			}
		}
		r := tr.newRound(n+1, agents, n < faulty)
		if err := r.run(); err != nil {
			return err
		}
		if err := tr.judge(r); err != nil {
			return err
		}
	}
	return nil
}

func (tr *trial) tell(format string, args ...any) {
	tr.story = append(tr.story, fmt.Sprintf(format, args...))
}

func oneIn(rng *rand.Rand, n int) bool { return rng.IntN(n) == 0 }

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// trialCounts are the figures of a run, by heading and then by name.
type trialCounts struct {
	mu sync.Mutex
	of map[string]map[string]int
}

func (c *trialCounts) add(heading, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.of[heading] == nil {
		c.of[heading] = map[string]int{}
	}
	c.of[heading][name]++
}

func (c *trialCounts) log(t *testing.T) {
	t.Helper()
	for _, heading := range slices.Sorted(maps.Keys(c.of)) {
		var (
			total int
			items []string
		)
		for _, name := range slices.Sorted(maps.Keys(c.of[heading])) {
			n := c.of[heading][name]
			total, items = total+n, append(items, fmt.Sprint(n, " ", name))
		}
		t.Logf("%d %s: %s", total, heading, strings.Join(items, ", "))
	}
}

func (c *trialCounts) expect(t *testing.T, heading string, names ...string) {
	t.Helper()
	for _, name := range names {
		if c.of[heading][name] == 0 {
			t.Errorf("the %s never had %q", heading, name)
		}
	}
}
