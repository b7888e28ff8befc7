package reliability

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

// Several sessions on one connection each go through rounds of prompt, cancel
// and prompt again. Nothing is judged until the server has no more to say.
func TestCancellationRaces(t *testing.T) {
	t.Parallel()
	const lanes = 4
	for name, quiet := range map[string]bool{"answered": false, "quiet": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRace(t, quiet)
			rounds := make([][]round, lanes)
			together(t, lanes, func(lane int) (err error) {
				rounds[lane], err = r.play(lane, size(400, 5000)/lanes, random(t, lane))
				return err
			})
			r.expectStallsEnded()
			leftovers := r.stopAndExpectNoLeaks(r.server)

			outcomes := r.judge(slices.Concat(rounds...))
			r.verify()
			t.Logf("%d rounds: %v; %s", lanes*len(rounds[0]), outcomes, leftovers)
		})
	}
}

// A race is one server under those rounds.
type race struct {
	*site
	server *host.Conn
	quiet  bool // whether a request cancelled by notification goes unanswered

	arrivals sync.Map // a prompt's text to a channel, closed once the model has it
	stalls   feed.Feed[*fakemodel.Request]
}

// A round is a first prompt, its cancellation and a second prompt. A prompt's
// text is also its request's id.
type round struct {
	session       string
	first, second string
	// cancel is the id of the prompt_cancel, or empty for a notification.
	cancel string
}

func newRace(t *testing.T, quiet bool) *race {
	r := &race{quiet: quiet}
	r.site = newSite(t, func(req *fakemodel.Request) fakemodel.Reply {
		if arrived, ok := r.arrivals.LoadAndDelete(newestPrompt(req)); ok {
			close(arrived.(chan struct{}))
		}
		return recordStalls(&r.stalls)(req)
	})
	r.server = r.open(host.Options{Args: []string{fmt.Sprint("--quiet-cancel=", quiet)}})
	go r.server.Drain()
	return r
}

func (r *race) play(lane, count int, rng *rand.Rand) ([]round, error) {
	hello := fmt.Sprint("hello ", lane)
	response, err := exchange(r.server, hello, callFrame(hello, "prompt_send", host.Prompt{Prompt: hello}))
	if err != nil {
		return nil, err
	}
	opening, err := decode[host.Answer](resultIn(response))
	if err != nil {
		return nil, err
	}

	rounds, pace := make([]round, count), time.Millisecond
	for n := range rounds {
		name := fmt.Sprintf("%d.%d", lane, n)
		verb := []string{"say", "note", "work", "stall"}[rng.IntN(4)]
		rounds[n] = round{session: opening.SessionID, first: verb + " " + name, second: "again " + name}
		if rng.IntN(2) == 0 {
			rounds[n].cancel = "cancel " + name
		}
		if pace, err = r.playRound(rounds[n], rng, pace); err != nil {
			return nil, err
		}
	}
	return rounds, nil
}

// playRound returns how long the second prompt took, which sets the scale of
// the next round's delay.
func (r *race) playRound(round round, rng *rand.Rand, pace time.Duration) (time.Duration, error) {
	prompt := func(text string) string {
		return callFrame(text, "prompt_send", host.Prompt{Prompt: text, SessionID: round.session})
	}
	frames := []string{cancelFrame(round.first), prompt(round.second)}
	if round.cancel != "" {
		frames[0] = callFrame(round.cancel, "prompt_cancel", host.Session{SessionID: round.session})
	}
	if rng.IntN(4) == 0 { // a repeat, which must not touch the second turn
		frames = append(frames, cancelFrame(round.first))
	}

	arrived := make(chan struct{})
	r.arrivals.Store(round.first, arrived)
	if timing := rng.IntN(4); timing == 0 { // all in one write
		frames = slices.Insert(frames, 0, prompt(round.first))
	} else {
		if err := r.server.Send([]byte(prompt(round.first))); err != nil {
			return 0, err
		}
		if timing == 1 { // not before the model has the request
			if err := feed.Wait(arrived); err != nil {
				return 0, fmt.Errorf("the model never got %q: %w", round.first, err)
			}
		}
		dawdle(rng, 2*min(pace, 100*time.Millisecond))
	}
	began := time.Now()
	_, err := exchange(r.server, round.second, frames...)
	return time.Since(began), err
}

func (r *race) expectStallsEnded() {
	for _, req := range r.stalls.All() {
		if feed.Wait(req.Done()) != nil {
			r.t.Fatalf("the model connection of the cancelled turn %q is still open", newestPrompt(req))
		}
	}
}
