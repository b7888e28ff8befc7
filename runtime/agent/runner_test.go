package agent

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

// outcome waits for a turn in the background.
func outcome(turn *Turn) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := turn.Wait()
		ended <- err
	}()
	return ended
}

func TestAPromptBehindACancellationWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		hangUp := make(chan struct{})
		r.config.Agents[0].Client = clientFunc(func(_ context.Context, req model.Request) (model.Reply, error) {
			if len(req.Messages) == 1 {
				<-hangUp
				return model.Reply{Text: "too late"}, nil
			}
			return model.Reply{Text: "ok"}, nil
		})
		first := r.begin(t.Context(), "", "first")
		id, firstEnded := first.SessionID(), outcome(first)
		synctest.Wait()
		if _, err := r.Start(t.Context(), Prompt{SessionID: id}); !errors.Is(err, sessions.ErrBusy) {
			t.Errorf("a prompt during the turn: %v", err)
		}

		cleanedUp := r.CancelIn(r.store.All(), id)
		if cleanedUp == nil || r.CancelIn(r.store.All(), id) != nil {
			t.Error("only the first cancellation should count")
		}
		secondEnded := outcome(r.begin(t.Context(), id, "second"))
		synctest.Wait()
		select {
		case <-cleanedUp:
			t.Error("cleaned up while the model was still connected")
		case err := <-secondEnded:
			t.Errorf("the second turn did not wait: %v", err)
		default:
		}

		close(hangUp)
		<-cleanedUp
		if err := <-firstEnded; !errors.Is(err, ErrCancelled) {
			t.Errorf("the first turn: %v", err)
		}
		if err := <-secondEnded; err != nil {
			t.Errorf("the second turn: %v", err)
		}
		if messages := r.stored(id); len(messages) != 3 || messages[2].Text != "ok" || len(r.finishedTurns()) != 1 {
			t.Errorf("stored %+v", messages)
		}
		if r.CancelIn(r.store.All(), id) != nil || r.CancelIn(r.store.All(), "mcp_unknown") != nil || len(r.live) > 0 {
			t.Error("a turn is still known after its end")
		}
	})
}

func TestATurnCancelledAtOnceKeepsItsPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.script(model.Reply{Text: "too late"})
		turn, err := r.Runner.begin(t.Context(), Prompt{Caller: r.caller, Text: "kept"})
		if err != nil {
			t.Fatal(err)
		}
		r.CancelIn(r.store.All(), turn.SessionID())
		turn.run()
		if _, err := turn.Wait(); !errors.Is(err, ErrCancelled) || len(r.requests) > 0 {
			t.Fatalf("got %v after %d requests", err, len(r.requests))
		}
		if messages := r.stored(turn.SessionID()); len(messages) != 1 || messages[0].Text != "kept" {
			t.Errorf("stored %+v", messages)
		}
	})
}

func TestAtMost64TurnsRun(t *testing.T) {
	r := newRig(t)
	r.config.Agents[0].Client = clientFunc(func(ctx context.Context, _ model.Request) (model.Reply, error) {
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	})
	hungUp := errors.New("the host hung up")
	ctx, cancel := context.WithCancelCause(t.Context())
	var turns []*Turn
	for range 64 {
		turns = append(turns, r.begin(ctx, "", "hello"))
	}
	if _, err := r.Start(ctx, Prompt{}); !errors.Is(err, ErrTooManyTurns) {
		t.Errorf("turn 65: %v", err)
	}
	r.CancelIn(r.store.All(), turns[0].SessionID())
	turns = append(turns, r.begin(ctx, "", "in the cancelled turn's place"))

	cancel(hungUp)
	for i, turn := range turns {
		if _, err := turn.Wait(); errors.Is(err, hungUp) != (i > 0) || errors.Is(err, ErrCancelled) != (i == 0) {
			t.Errorf("turn %d: %v", i, err)
		}
	}
}

func TestCancellingRacesFinishing(t *testing.T) {
	r := newRig(t)
	r.script(model.Reply{Text: "ok"})
	id := r.ask("", "hello").SessionID
	answered := make(chan struct{})
	r.serve(func(model.Request) (model.Reply, error) {
		answered <- struct{}{}
		return model.Reply{Text: "ok"}, nil
	})
	finished := 1
	for round := range 40 {
		ended := outcome(r.begin(t.Context(), id, "again"))
		<-answered
		if round%2 == 0 {
			r.stored(id) // gives the turn a head start
		}
		cancelled := r.CancelIn(r.store.All(), id) != nil
		err, messages := <-ended, r.stored(id)
		if stored := messages[len(messages)-1].Kind == sessions.Answer; stored == cancelled || errors.Is(err, ErrCancelled) != cancelled {
			t.Fatalf("cancelled: %t, answer stored: %t, error: %v", cancelled, stored, err)
		}
		if !cancelled {
			finished++
		}
	}
	if got := len(r.finishedTurns()); got != finished {
		t.Errorf("audited %d turns of %d", got, finished)
	}
}

func TestAPanicFreesTheSession(t *testing.T) {
	r := newRig(t)
	r.serve(func(model.Request) (model.Reply, error) { panic("a bug") })
	turn := r.begin(t.Context(), "", "hello")
	if _, err := turn.Wait(); err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got %v", err)
	}
	r.script(model.Reply{Text: "ok"})
	if answer := r.ask(turn.SessionID(), "again"); answer.Text != "ok" || !strings.Contains(said(r.lastRequest()), interruptedNotice) {
		t.Errorf("got %+v after %s", answer, said(r.lastRequest()))
	}
}

func TestAnUnknownSessionIsNotMade(t *testing.T) {
	r := newRig(t)
	turn := r.begin(t.Context(), sessions.NewSessionID(), "hello")
	if _, err := turn.Wait(); !errors.Is(err, sessions.ErrNotFound) || turn.Stored() {
		t.Errorf("got %v", err)
	}
}

func TestAnAnswerHoldsNoSecret(t *testing.T) {
	r := newRig(t)
	r.script(model.Reply{Text: "the key is " + secret})
	if answer := r.ask("", "hello"); answer.Text != "the key is [redacted]" {
		t.Errorf("got %+v", answer)
	}
}
