package reliability

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

// unstorable is a word that a desk's database refuses in a finding.
const unstorable = "unstorable"

// A desk is where trials run, one after another, so that they share its servers.
type desk struct {
	*site
	repo *scratchRepo
	// server runs the rounds, and is nil once it has been stopped. reader only reads them.
	server, reader *host.Client
	current        atomic.Pointer[trialRound]
	newestReview   string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	d := &desk{}
	d.site = newSite(t, func(req *fakemodel.Request) fakemodel.Reply { return d.current.Load().reply(req) })
	var err error
	d.repo, err = newScratchRepo(filepath.Join(d.Dir, "src/app"))
	must(t, err)
	d.reader = d.Connect(d.inRepo())
	must(t, d.addNote(d.reader, "The database now exists."))
	d.refuseWrites("lost", "findings", fmt.Sprintf("instr(CAST(new.record AS TEXT), '%s')", unstorable))
	return d
}

func (d *desk) inRepo() host.Options {
	return host.Options{Prepare: func(cmd *exec.Cmd) { cmd.Dir = d.repo.dir }}
}

// refuseWrites has a table refuse the rows that meet a condition.
func (d *desk) refuseWrites(name, table, condition string) {
	for _, verb := range []string{"INSERT", "UPDATE"} {
		d.sql(d.state("state.db"), fmt.Sprintf(
			"CREATE TRIGGER %s_%s BEFORE %[2]s ON %s WHEN %s BEGIN SELECT RAISE(ABORT, 'no room'); END", name, verb, table, condition))
	}
}

func (d *desk) allowWrites(name string) {
	d.sql(d.state("state.db"), "DROP TRIGGER "+name+"_INSERT")
	d.sql(d.state("state.db"), "DROP TRIGGER "+name+"_UPDATE")
}

func (d *desk) close() {
	d.allowWrites("lost")
	d.useAPI(fakemodel.Chat)
	d.verifyIntegrity()
}

// A trialRound is one round of a trial, as the test and its model saw it.
type trialRound struct {
	*trial
	// name is in a header of each request, since one may arrive after its round.
	name    string
	ordinal int
	agents  []string
	seed    uint64
	// odds is the chance that a request meets a fault.
	odds float64
	// A hasty round has so short a turn_timeout that even a healthy turn may pass it.
	hasty     bool
	byCommand bool
	failOn    bool
	// read has the files as they were when the round began.
	read  tree
	stops chan roundStop

	// mu guards the rest, and the trial, while the model may be running.
	mu      sync.Mutex
	process *os.Process
	turns   map[string]*partTurn
	// struck is set by any fault, and disturbed by one that may leave no result.
	struck, disturbed, stopping, over bool
	// mend, unless nil, ends a fault in writing, which is brief if that is at the next request.
	mend  func()
	brief bool

	// returned is what the call or the command gave, and stored what another process
	// read afterwards. Either may be nil.
	returned, stored *reviewResult
}

// A roundStop ends a round from outside, after a while.
type roundStop struct {
	// signal is the command's. A host kills its server, cancels or hangs up instead.
	signal syscall.Signal
	after  time.Duration
}

func (tr *trial) newRound(ordinal int, agents []string, faulty bool) *trialRound {
	rng := tr.rng
	r := &trialRound{
		trial: tr, name: fmt.Sprint(tr.number, ".", ordinal), ordinal: ordinal, agents: agents, seed: rng.Uint64(),
		byCommand: oneIn(rng, 6), failOn: oneIn(rng, 2),
		read: maps.Clone(tr.repo.now), stops: make(chan roundStop, 1), turns: map[string]*partTurn{},
	}
	if faulty {
		r.odds, r.hasty = pick(rng, 0.2, 0.5, 0.8), oneIn(rng, 15) || tr.first.name == stalls && ordinal == 1
	}
	return r
}

// configure gives the agents this round's API and limits.
func (r *trialRound) configure() {
	api := pick(r.rng, fakemodel.Chat, fakemodel.Responses, fakemodel.Anthropic)
	tools, tokens := pick(r.rng, "native", "native", "prompted"), pick(r.rng, 6000, 6000, 8000, 50_000)
	tokens += r.ordinal // A server remembers an overflow for as long as context_tokens is the same.
	timeout := "10m"
	if r.hasty {
		timeout = "500ms"
	}
	agent := func(id string) string {
		return fmt.Sprintf(`%q: {"model": "local/%[1]s-%d", "tools": %q, "context_tokens": %d, "max_steps": 6, "turn_timeout": %q}`,
			id, r.number, tools, tokens, timeout)
	}
	r.WriteConfig(fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": ["review", "review_get", "shared_diff", "shared_read"]},
		"projects": ["~/src"],
		"providers": {"local": %s, "headers": {"X-Round": %q}}},
		"agents": {%s, %s},
	}`, strings.TrimSuffix(r.model.Provider(api), "}"), r.name, agent("main"), agent("second")))
	r.counts.add("rounds by agents", strings.Join(r.agents, " and "))
	r.counts.add("rounds by API", fmt.Sprint(api, " ", tools))
	r.tell("round %s: %s with %s tools, %d tokens, timeout %s, agents %s, by command %t, changed %s",
		r.name, api, tools, tokens, timeout, r.agents, r.byCommand, r.read.changedFrom(r.repo.base))
}

// run runs the round, and has another process read what it left.
func (r *trialRound) run() (err error) {
	r.configure()
	r.current.Store(r)
	if r.odds > 0 && oneIn(r.rng, 20) {
		r.strikeEarly()
	}
	if r.byCommand {
		r.counts.add("rounds", "by the command")
		err = r.runCommand()
	} else {
		r.counts.add("rounds", "by tool_call")
		err = r.runTool()
	}

	r.mu.Lock()
	r.over = true
	r.mu.Unlock()
	err = errors.Join(err, r.readBack())
	r.mendWrites()
	return err
}

// strikeEarly reaches the steps that come before any request.
func (r *trialRound) strikeEarly() {
	rng := rand.New(rand.NewPCG(r.seed, 0))
	if oneIn(rng, 2) {
		r.count(refusedWrite)
		r.refuseTable(rng)
	} else {
		r.count(sigkill)
		r.stopAfter(syscall.SIGKILL, 40*time.Millisecond)
	}
}

func (r *trialRound) count(fault string) {
	r.struck = true
	r.faults++
	r.counts.add("faults", fault)
	r.tell("  fault: %s", fault)
}

func (r *trialRound) stopAfter(signal syscall.Signal, limit time.Duration) {
	r.disturbed, r.stopping = true, true
	r.stops <- roundStop{signal, limit}
}

func (r *trialRound) refuseTable(rng *rand.Rand) {
	table := pick(rng, "reviews", "reviews", "readings", "copies", "findings", "messages", "sessions")
	r.tell("    in %s", table)
	r.refuseWrites("fault", table, "true")
	r.disturbed, r.brief, r.mend = true, oneIn(rng, 2), func() { r.allowWrites("fault") }
}

func (r *trialRound) mendWrites() {
	if r.mend != nil {
		r.mend()
		r.mend = nil
	}
}

// await runs wait to its end, unless a fault asks for the round to be stopped first.
// It then returns the signal, once that is due.
func (r *trialRound) await(wait func()) (done <-chan struct{}, _ syscall.Signal) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		wait()
	}()
	select {
	case <-ended:
		return ended, 0
	case <-time.After(feed.Patience):
		r.t.Errorf("round %s has not ended", r.name)
		return ended, syscall.SIGKILL
	case s := <-r.stops:
		dawdle(rand.New(rand.NewPCG(r.seed, 1)), s.after)
		return ended, s.signal
	}
}

type reviewArguments struct {
	ReviewID string   `json:"review_id,omitempty"`
	Agents   []string `json:"agents,omitempty"`
}

func (r *trialRound) runTool() (err error) {
	if r.server == nil {
		if r.server, err = r.Dial(r.inRepo()); err != nil {
			return err
		}
	}
	r.mu.Lock()
	r.process = r.server.Process
	r.mu.Unlock()
	call := r.server.Go("tool_call", host.ToolCall{Name: "review", Arguments: reviewArguments{r.reviewID, r.agents}})
	switch _, signal := r.await(func() { _, _ = call.Wait() }); signal {
	case syscall.SIGINT:
		err = call.Cancel()
	case syscall.SIGKILL:
		err, r.server = kill(r.server.Conn), nil
	case syscall.SIGTERM:
		err, r.server = stop(r.server.Conn), nil
	}
	result, failure := decode[reviewResult](call.Wait())
	if failure == nil {
		r.returned = &result
	}
	return cmp.Or(err, r.excuse(failure))
}

// runCommand also checks that the exit code agrees with what was printed.
func (r *trialRound) runCommand() error {
	args := []string{"review", "--format", "json"}
	for _, id := range r.agents {
		args = append(args, "--agent", id)
	}
	if r.reviewID != "" {
		args = append(args, "--again")
	}
	if r.failOn {
		args = append(args, "--fail-on", "high")
	}
	var stdout, stderr bytes.Buffer
	cmd := r.Command("mcp-serve", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.repo.dir, &stdout, &stderr
	r.mu.Lock()
	err := cmd.Start()
	r.process = cmd.Process
	r.mu.Unlock()
	if err != nil {
		return err
	}
	done, signal := r.await(func() { _ = cmd.Wait() }) // The exit code says it all.
	if signal != 0 {
		_ = cmd.Process.Signal(signal) // It may have ended already.
	}
	if err := feed.Wait(done); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}

	code := cmd.ProcessState.ExitCode()
	wasKilled := signal != 0 && code == -1
	var result reviewResult
	if json.Unmarshal(stdout.Bytes(), &result) != nil {
		failure := fmt.Errorf("the command exited %d with no result: %s", code, &stderr)
		if code != 1 && !wasKilled {
			return failure
		}
		return r.excuse(failure)
	}
	r.returned = &result
	if want := result.exitCode(r.failOn); code != want && !wasKilled {
		return fmt.Errorf("the command exited %d, want %d: %s%s", code, want, &stdout, &stderr)
	}
	return nil
}

// excuse lets a round end without a result only if it was stopped, or could not write.
func (r *trialRound) excuse(failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if failure == nil || !r.disturbed {
		return failure
	}
	r.tell("  no result: %v", failure)
	return nil
}

// readBack waits for a round that was cancelled to end.
func (r *trialRound) readBack() error {
	if r.reviewID == "" { // A round that was stopped has not given its id.
		newest := strings.Join(r.sql(r.state("state.db"), "SELECT id FROM reviews ORDER BY key DESC LIMIT 1"), "")
		if newest == r.newestReview {
			return nil
		}
		r.reviewID, r.newestReview = newest, newest
	}
	result, err := decode[reviewResult](r.reader.RuntimeTool("review_get", reviewArguments{ReviewID: r.reviewID}))
	r.stored = &result
	return err
}
