package reliability

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"openprogram.internal/testscripts/internal/host"
)

// evidence is all that a race left behind, by request id.
type evidence struct {
	responses map[string][]host.Frame
	audit     map[string][]host.AuditLine
	stored    map[string]bool // by the text of a message
}

func (r *race) gather(rounds []round) evidence {
	e := evidence{map[string][]host.Frame{}, map[string][]host.AuditLine{}, map[string]bool{}}
	for _, frame := range r.server.Frames.All() {
		if !frame.Sent {
			var id string
			must(r.t, json.Unmarshal(frame.ID, &id))
			e.responses[id] = append(e.responses[id], frame)
		}
	}
	lines, err := r.Audit()
	must(r.t, err)
	for _, line := range lines {
		e.audit[line.RequestID] = append(e.audit[line.RequestID], line)
	}
	for i, round := range rounds {
		if i == 0 || round.session != rounds[i-1].session {
			for _, m := range r.messages(round.session) {
				e.stored[m.Content] = true
			}
		}
	}
	return e
}

// judge fails unless the frames, the audit log and the database agree on each
// round, and counts where the cancellations landed.
func (r *race) judge(rounds []round) tally {
	e, outcomes := r.gather(rounds), tally{}
	for _, round := range rounds {
		cancelled, err := r.judgeRound(e, round)
		if err != nil {
			r.t.Fatalf("round %+v: %v", round, err)
		}
		switch {
		case !cancelled:
			outcomes["finished first"]++
		case e.stored[stepFor(round.first)]:
			outcomes["cancelled after a tool step"]++
		case e.stored[round.first]:
			outcomes["cancelled in the first step"]++
		default:
			outcomes["cancelled before the prompt was stored"]++
		}
	}
	return outcomes
}

func (r *race) judgeRound(e evidence, round round) (cancelled bool, err error) {
	responses := e.responses[round.first]
	cancelled = len(responses) == 0 || responses[0].Error != nil
	switch {
	case cancelled:
		err = r.judgeCancelled(e, round)
	case strings.HasPrefix(round.first, "stall"):
		err = errors.New("a turn that could not finish got a result")
	default:
		err = r.judgeFinished(e, round.session, round.first)
	}
	if round.cancel != "" {
		verdict, cancelErr := sole[struct{ Cancelled bool }](e.responses[round.cancel])
		if err = errors.Join(err, cancelErr); verdict.Cancelled != cancelled {
			err = errors.Join(err, fmt.Errorf("prompt_cancel says %+v of a turn whose outcome was the opposite", verdict))
		}
	}
	return cancelled, errors.Join(err, r.judgeFinished(e, round.session, round.second))
}

func (r *race) judgeCancelled(e evidence, round round) error {
	reason, wantResponses := "prompt_cancel", 1
	if round.cancel == "" {
		if reason = "request_cancelled"; r.quiet {
			wantResponses = 0
		}
	}
	responses := e.responses[round.first]
	if len(responses) != wantResponses {
		return fmt.Errorf("the cancelled request got %d responses, want %d", len(responses), wantResponses)
	}
	for _, response := range responses {
		if response.Error.Code != 0 || response.Error.Message != "Request cancelled" {
			return fmt.Errorf("the cancelled request got %s", response.Line)
		}
	}
	if e.stored[answerTo(round.first)] {
		return errors.New("the cancelled turn's answer was stored")
	}
	return endsOnce(e.audit[round.first], "mcp.request.cancelled", reason)
}

func (r *race) judgeFinished(e evidence, session, prompt string) error {
	answer, err := sole[host.Answer](e.responses[prompt])
	if err != nil {
		return fmt.Errorf("%q: %w", prompt, err)
	}
	return errors.Join(r.accept(session, prompt, answer), endsOnce(e.audit[prompt], "mcp.turn.finished", ""))
}

// sole decodes a request's one response.
func sole[T any](responses []host.Frame) (value T, _ error) {
	if len(responses) != 1 {
		return value, fmt.Errorf("%d responses to one request", len(responses))
	}
	return decode[T](resultIn(responses[0]))
}

// endsOnce checks that a request's last audit line is this one, and that only
// the starts of tools come before it.
func endsOnce(lines []host.AuditLine, event, reason string) error {
	rest := lines
	for len(rest) > 0 && rest[0].Event == "mcp.tool.allowed" {
		rest = rest[1:]
	}
	if len(rest) != 1 || rest[0].Event != event || rest[0].Reason != reason {
		return fmt.Errorf("want one %s %s at the end of the audit lines %+v", event, reason, lines)
	}
	return nil
}
