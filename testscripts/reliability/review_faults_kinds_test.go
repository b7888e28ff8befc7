package reliability

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"time"

	"openprogram.internal/testscripts/internal/fakemodel"
)

// A reviewFault is one thing that can go wrong when the model gets a request.
type reviewFault struct {
	name string
	// lasts says whether it goes on to the end of the turn. It counts once all the same.
	lasts frequency
	// fits, unless nil, reports whether it can happen now.
	fits   func(*partTurn, *fakemodel.Request) bool
	strike faultyReply
}

func (f reviewFault) canStrike(t *partTurn, req *fakemodel.Request) bool {
	return f.fits == nil || f.fits(t, req)
}

type faultyReply func(*partTurn, *fakemodel.Request) fakemodel.Reply

type frequency int

const (
	never frequency = iota
	sometimes
	always
)

const (
	stalls       = "stall"
	sigkill      = "SIGKILL"
	refusedWrite = "refused write"
	fullDisk     = "full disk"
)

func reviewFaults() []reviewFault {
	var (
		isHasty    = func(t *partTurn, _ *fakemodel.Request) bool { return t.round.hasty }
		isNative   = func(_ *partTurn, req *fakemodel.Request) bool { return promptedKey(req) == "" }
		isOpenAI   = func(_ *partTurn, req *fakemodel.Request) bool { return req.API != fakemodel.Anthropic }
		hasLines   = func(t *partTurn, _ *fakemodel.Request) bool { return t.lines != nil }
		canWrite   = func(t *partTurn, _ *fakemodel.Request) bool { return t.round.mend == nil }
		canFill    = func(t *partTurn, _ *fakemodel.Request) bool { return t.round.mend == nil && canLimitFiles }
		notStopped = func(t *partTurn, _ *fakemodel.Request) bool { return !t.round.stopping }
		// A turn that has timed out does not wait for its edit, which could then come after the round.
		canEdit = func(exists bool) func(*partTurn, *fakemodel.Request) bool {
			return func(t *partTurn, _ *fakemodel.Request) bool {
				_, ok := t.round.repo.anyFile(t.rng, exists)
				return ok && !t.round.hasty
			}
		}
	)
	return []reviewFault{
		{"HTTP error", sometimes, nil, (*partTurn).failRequest},
		{"dropped stream", never, nil, (*partTurn).dropStream},
		{"truncation", sometimes, nil, (*partTurn).truncate},
		{stalls, always, isHasty, (*partTurn).stall},
		{"overflow", sometimes, nil, (*partTurn).overflow},

		{"refusal in words", sometimes, nil, says("I cannot help with reviewing this code.")},
		{"refusal field", never, isOpenAI, (*partTurn).refuse},
		{"safety filter", never, nil, (*partTurn).filter},

		{"prose", sometimes, nil, says("I have read it all, and it looks good to me. No defects.")},
		{"findings as JSON", sometimes, nil, says(`{"summary": "One defect.", "findings": [{"path": "a.go", "line": 1, "title": "Wrong"}]}`)},
		{"written-out call", sometimes, isNative, (*partTurn).writeCalls},
		{"empty reply", sometimes, nil, says("")},

		{"wrong quote", sometimes, nil, (*partTurn).misquote},
		{"miscount", sometimes, nil, (*partTurn).miscount},
		{"unchecked", always, nil, (*partTurn).leaveUnchecked},
		{"out of steps", always, nil, func(t *partTurn, req *fakemodel.Request) fakemodel.Reply { return t.play(req, move{read: true}) }},

		{"unstored report", always, hasLines, (*partTurn).loseReport},
		{refusedWrite, never, canWrite, meanwhile(func(t *partTurn) { t.round.refuseTable(t.rng) })},
		{fullDisk, never, canFill, meanwhile((*partTurn).fillDisk)},

		{sigkill, never, notStopped, stopsRound(syscall.SIGKILL)},
		{"cancellation", never, notStopped, stopsRound(syscall.SIGINT)},
		{"closed connection", never, notStopped, stopsRound(syscall.SIGTERM)},

		{"edit", never, canEdit(true), editsFile(true)},
		{"new file", never, canEdit(false), editsFile(false)},
	}
}

func says(text string) faultyReply {
	return func(*partTurn, *fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: text} }
}

// meanwhile is a fault of which the model knows nothing.
func meanwhile(happen func(*partTurn)) faultyReply {
	return func(t *partTurn, req *fakemodel.Request) fakemodel.Reply {
		happen(t)
		return t.play(req, t.nextMove())
	}
}

func (t *partTurn) failRequest(*fakemodel.Request) fakemodel.Reply {
	status := pick(t.rng, 400, 401, 404, 429, 500, 503, 529)
	return fakemodel.Reply{Status: status, Text: "It did not work.", Header: http.Header{"Retry-After": {"0"}}}
}

// unsent is the reply that would have finished the turn, for a fault to spoil.
func (t *partTurn) unsent(req *fakemodel.Request) fakemodel.Reply {
	return replyWith(req, t.calls(t.lastMove()))
}

func (t *partTurn) dropStream(req *fakemodel.Request) fakemodel.Reply {
	reply := t.unsent(req)
	reply.Drop = true
	return reply
}

func (t *partTurn) stall(req *fakemodel.Request) fakemodel.Reply {
	reply := t.unsent(req)
	reply.Stall = true
	return reply
}

func (t *partTurn) filter(req *fakemodel.Request) fakemodel.Reply {
	reply := t.unsent(req)
	reply.Filtered, t.withheld = true, true
	return reply
}

// truncate cuts off a call of finish_review that was going to name a file as unchecked.
// Half of the cuts come just before that, where the rest would make sense alone.
func (t *partTurn) truncate(req *fakemodel.Request) fakemodel.Reply {
	m := t.lastMove()
	t.play(req, move{reports: m.reports})
	m.finish.Unchecked = t.paths[:1]
	calls := t.calls(m)
	args := &calls[len(calls)-1].Arguments
	*args = (*args)[:pick(t.rng, 1+t.rng.IntN(len(*args)-2), strings.Index(*args, `,"unchecked"`))]
	t.round.tell("    cut off after %s", *args)
	reply := replyWith(req, calls)
	reply.Text, reply.Truncated = strings.TrimSuffix(reply.Text, endOfCall), true
	return reply
}

func (t *partTurn) overflow(req *fakemodel.Request) fakemodel.Reply {
	return fakemodel.Reply{Status: http.StatusBadRequest, Text: pick(t.rng,
		"Your input exceeds the context window of this model.",
		fmt.Sprintf("prompt is too long: %d tokens > %d maximum", req.Tokens(), req.Tokens()*9/10))}
}

func (t *partTurn) refuse(*fakemodel.Request) fakemodel.Reply {
	t.withheld = true
	return fakemodel.Reply{Text: "I cannot.", Refused: true}
}

// writeCalls stops being a fault once the server has fallen back to prompted tools.
func (t *partTurn) writeCalls(req *fakemodel.Request) fakemodel.Reply {
	if promptedKey(req) != "" {
		return t.play(req, t.lastMove())
	}
	return fakemodel.Reply{Text: writeOut(t.calls(t.lastMove()), "")}
}

// misquote may count the report, or act as if it had not been made.
func (t *partTurn) misquote(req *fakemodel.Request) fakemodel.Reply {
	m := t.lastMove()
	m.reports = append(m.reports, t.report(sentLine{path: t.paths[0], number: 1, text: "no such line"}))
	m.finish.Defects += t.rng.IntN(2)
	if oneIn(t.rng, 4) {
		m.finish.Unchecked = t.paths[:1]
	}
	return t.play(req, m)
}

// miscount claims a defect that it has not reported.
func (t *partTurn) miscount(req *fakemodel.Request) fakemodel.Reply {
	m := t.lastMove()
	m.finish.Defects++
	return t.play(req, m)
}

func (t *partTurn) leaveUnchecked(req *fakemodel.Request) fakemodel.Reply {
	m := t.lastMove()
	m.finish.Unchecked = []string{pick(t.rng, t.paths...)}
	return t.play(req, m)
}

// loseReport makes a sound report that the store refuses, and does not count it.
func (t *partTurn) loseReport(req *fakemodel.Request) fakemodel.Reply {
	m, lost := t.lastMove(), t.report(t.lines[0])
	lost.Title, lost.Detail = "Another defect", unstorable
	m.reports = append(m.reports, lost)
	if oneIn(t.rng, 2) {
		m.finish.Unchecked = t.paths[len(t.paths)-1:]
	}
	return t.play(req, m)
}

// fillDisk makes every write to a file fail, in the process that runs the round.
func (t *partTurn) fillDisk() {
	r := t.round
	r.disturbed, r.brief, r.mend = true, oneIn(t.rng, 2), forbidWrites(r.t, r.process)
}

// stopsRound stops it while the model thinks, or among the writes that follow its reply.
func stopsRound(signal syscall.Signal) faultyReply {
	return func(t *partTurn, req *fakemodel.Request) fakemodel.Reply {
		if oneIn(t.rng, 3) {
			t.round.stopAfter(signal, 0)
			return t.stall(req)
		}
		t.round.stopAfter(signal, pick(t.rng, 3*time.Millisecond, 30*time.Millisecond))
		return t.play(req, t.nextMove())
	}
}

func editsFile(exists bool) faultyReply {
	return meanwhile(func(t *partTurn) {
		name, _ := t.round.repo.anyFile(t.rng, exists)
		what, err := t.round.repo.edit(t.rng, name)
		if t.round.tell("    %s", what); err != nil {
			t.round.t.Error(err)
		}
	})
}
