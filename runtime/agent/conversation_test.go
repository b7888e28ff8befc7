package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/model"
)

// limited is a model with a context of that many tokens, which it may state
// when it refuses a request.
func limited(tokens int, states bool) func(model.Request) (model.Reply, error) {
	return func(req model.Request) (model.Reply, error) {
		size := weighRequest(req)
		if size <= tokens {
			return model.Reply{Text: "ok"}, nil
		}
		refusal := &model.Error{Fault: model.ContextOverflow, Cause: errors.New("too long")}
		if states {
			refusal.Limit, refusal.Requested = tokens, size
		}
		return model.Reply{}, refusal
	}
}

func eitherWording(t *testing.T, test func(t *testing.T, r *rig)) {
	for name, states := range map[string]bool{"with counts": true, "without counts": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.serve(limited(8000, states))
			test(t, r)
		})
	}
}

// chat sends prompts of that many tokens, each of which must be answered.
func (r *rig) chat(sessionID string, turns, tokens int) string {
	r.t.Helper()
	for turn := range turns {
		answer := r.ask(sessionID, fmt.Sprintf("turn %d: %s", turn, filler(tokens)))
		if answer.Failed {
			r.t.Fatalf("turn %d: %s", turn, answer.Text)
		}
		sessionID = answer.SessionID
	}
	return sessionID
}

func TestOverflowIsRememberedByTheProcessAndTheSession(t *testing.T) {
	eitherWording(t, func(t *testing.T, r *rig) {
		id := r.chat("", 12, 1000)
		r.chat("", 12, 1000)
		r.Runner = &Runner{Settings: r.Settings, Ledger: r.Ledger, Log: r.Log}
		r.chat(id, 12, 1000)
		if refused := len(r.requests) - 36; refused != 1 {
			t.Errorf("%d requests overflowed, want 1", refused)
		}
	})
}

func TestAnOlderTurnDoesNotUndoWhatWasLearnt(t *testing.T) {
	r := newRig(t)
	r.serve(func(model.Request) (model.Reply, error) {
		r.serve(limited(8000, true))
		r.chat("", 9, 1000)
		return model.Reply{Text: "ok"}, nil
	})
	r.ask("", "begun before the overflow, and answered after it")
	if got := r.contextSizes.of(r.config.Agents[0]); got > 8200 {
		t.Errorf("the context is taken to be %d tokens", got)
	}
}

func TestOneOversizedPromptDoesNoLastingHarm(t *testing.T) {
	for _, tokens := range []int{7700, 30_000, 300_000} {
		t.Run(fmt.Sprint(tokens), func(t *testing.T) {
			eitherWording(t, func(t *testing.T, r *rig) {
				id := r.chat("", 3, 300)
				answer := r.ask(id, filler(tokens))
				if failed := strings.HasPrefix(answer.Text, "[failed] CONTEXT_OVERFLOW"); failed != (tokens > 8000) || len(r.requests) > 3+4 {
					t.Errorf("after %d requests: %s", len(r.requests), answer.Text)
				}
				if got := r.contextSizes.of(r.config.Agents[0]); got < 7500 {
					t.Errorf("the context is taken to be %d tokens", got)
				}
				if next := r.ask(id, "and now?"); next.Failed || !strings.Contains(said(r.lastRequest()), "turn 0") {
					t.Errorf("the next turn lost the history: %s", next.Text)
				}
			})
		})
	}
}

func TestToolsThatFillMostOfTheContext(t *testing.T) {
	eitherWording(t, func(t *testing.T, r *rig) {
		for i := range 30 {
			r.expose(fmt.Sprint("tool", i), nil).Description = filler(200)
		}
		r.chat("", 20, 100)
		if text := said(r.lastRequest()); !strings.Contains(text, "turn 18") {
			t.Errorf("no room is left for the turn before: %.200s", text)
		}
	})
}

func TestNotesGiveWayToAPromptThatJustFits(t *testing.T) {
	eitherWording(t, func(_ *testing.T, r *rig) {
		r.expose("memory_search", nil)
		r.note(filler(150), true)
		r.chat("", 1, 7800)
	})
}

func TestAModelThatAlwaysOverflows(t *testing.T) {
	r := newRig(t)
	r.serve(limited(200_000, false))
	id := r.chat("", 20, 4000)
	r.requests = nil
	r.serve(limited(1, false))
	if answer := r.ask(id, "hello"); !strings.HasPrefix(answer.Text, "[failed] CONTEXT_OVERFLOW") || len(r.requests) > 10 {
		t.Errorf("after %d requests: %s", len(r.requests), answer.Text)
	}
	if got := r.contextSizes.of(r.config.Agents[0]); got != defaultContextTokens {
		t.Errorf("a size that never worked is remembered: %d", got)
	}
}

func TestAPromptFarPastTheConfiguredContextIsNotSent(t *testing.T) {
	r := newRig(t)
	r.config.Agents[0].ContextTokens = 4096
	r.script(model.Reply{Text: "an answer to the half that I saw"})
	if answer := r.ask("", filler(10_000)); !strings.HasPrefix(answer.Text, "[failed] CONTEXT_OVERFLOW") || len(r.requests) > 0 {
		t.Errorf("after %d requests: %s", len(r.requests), answer.Text)
	}
}

func TestAnImageThatIsRefusedIsLeftOut(t *testing.T) {
	// A server that limits the body's bytes says no more than "too large".
	for _, fault := range []model.Fault{model.ContextOverflow, model.Rejected} {
		r := newRig(t)
		r.expose("look", returning(picture()))
		r.serve(func(req model.Request) (model.Reply, error) {
			if len(req.Messages) == 1 {
				return calling("look"), nil
			}
			if slices.ContainsFunc(req.Messages[1].Calls, func(c model.Call) bool { return len(c.Result.Images) > 0 }) {
				return model.Reply{}, &model.Error{Fault: fault, Cause: errors.New("no")}
			}
			return model.Reply{Text: req.Messages[1].Calls[0].Result.Text}, nil
		})
		answer := r.ask("", "look")
		if answer.Failed || !strings.Contains(answer.Text, "image") {
			t.Errorf("fault %d: the model was told %q", fault, answer.Text)
		}
		if process, session := r.contextSizes.of(r.config.Agents[0]), r.stored(answer.SessionID)[2].Window.Tokens; min(process, session) != defaultContextTokens {
			t.Errorf("fault %d: one image shrank the context to %d and %d tokens", fault, process, session)
		}
	}
}

// refusing is a model that refuses some requests, and does not say why.
func refusing(fault model.Fault, refuses func(model.Request) bool) func(model.Request) (model.Reply, error) {
	return func(req model.Request) (model.Reply, error) {
		if refuses(req) {
			return model.Reply{}, &model.Error{Fault: fault, Unexplained: true, Cause: errors.New("no")}
		}
		return model.Reply{Text: "ok"}, nil
	}
}

func TestAnOverflowInUnknownWordsCostsOnlyOldTurns(t *testing.T) {
	r := newRig(t)
	r.serve(refusing(model.Rejected, func(req model.Request) bool { return weighRequest(req) > 8000 }))
	r.chat("", 12, 1000)
	if text := said(r.lastRequest()); !strings.Contains(text, "turn 8") || len(r.requests) > 12+2 {
		t.Errorf("after %d requests: %.200s", len(r.requests), text)
	}
}

func TestOneRefusedTurnDoesNotEndTheSession(t *testing.T) {
	for _, fault := range []model.Fault{model.Rejected, model.Unavailable, model.Unauthorized} {
		r := newRig(t)
		r.serve(refusing(fault, func(req model.Request) bool { return strings.Contains(said(req), "poison") }))
		id := r.chat("", 3, 10)
		if answer := r.ask(id, "poison"); !answer.Failed {
			t.Errorf("fault %d: got %s", fault, answer.Text)
		}
		r.chat(id, 1, 10)
		r.requests = nil
		if r.chat(id, 1, 10); len(r.requests) != 1 {
			t.Errorf("fault %d: the next turn took %d requests", fault, len(r.requests))
		}
	}
}

func TestAPassingFaultCostsNoHistory(t *testing.T) {
	r := newRig(t)
	down := false
	r.serve(refusing(model.Unavailable, func(model.Request) bool { return down }))
	id := r.chat("", 3, 10)
	down = true
	r.ask(id, "now?")
	down = false
	if r.ask(id, "and now?"); len(r.requests) != 5 || !strings.Contains(said(r.lastRequest()), "turn 0") {
		t.Errorf("after %d requests: %s", len(r.requests), said(r.lastRequest()))
	}
}
