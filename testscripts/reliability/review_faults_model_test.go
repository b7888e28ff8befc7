package reliability

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"openprogram.internal/testscripts/internal/fakemodel"
)

var (
	fileHeader   = regexp.MustCompile(`^=== (\S+)`)
	changedLine  = regexp.MustCompile(`^ *(\d*) ([+-]) (var .*)`)
	recordedAt   = regexp.MustCompile(`Recorded as \w+, at (\S+):(\d+)\.`)
	promptedCall = regexp.MustCompile(`<tool_result key="(\w+)">`)
)

// A sentLine is an added or removed line, as the model was shown it.
type sentLine struct {
	path       string
	number     int
	sign, text string
}

// A partTurn is the model's memory of its work on one part.
type partTurn struct {
	round *trialRound
	agent string
	rng   *rand.Rand
	paths []string
	lines []sentLine
	// habit, unless nil, is a fault that strikes every further request.
	habit *reviewFault
	steps int

	// reported are the reports that deserved to be stored, and acknowledged those that
	// the model was told had been.
	reported, acknowledged []findingReport
	// A report of a quote that is not there, or one that the store refuses, has been made.
	misquoted, lost bool
	// withheld is set once the provider has refused.
	withheld bool
	// ending is the call of finish_review with which the turn ought to have ended, if any.
	ending *finishCall
}

type (
	findingReport struct {
		Path     string `json:"path"`
		Line     int    `json:"line"`
		Quote    string `json:"quote"`
		Severity string `json:"severity"`
		Title    string `json:"title"`
		Detail   string `json:"detail"`
	}
	finishCall struct {
		Summary   string   `json:"summary"`
		Defects   int      `json:"defects"`
		Unchecked []string `json:"unchecked,omitempty"`
	}
)

// A move is the calls of one reply.
type move struct {
	read    bool
	reports []findingReport
	finish  *finishCall
}

// reply is the scripted model.
func (r *trialRound) reply(req *fakemodel.Request) fakemodel.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over || req.Header.Get("X-Round") != r.name {
		return fakemodel.Reply{Status: http.StatusGone, Text: "That round is over."}
	}
	if r.brief {
		r.mendWrites()
	}
	t := r.turnOf(req)
	t.hear(req)
	if t.habit != nil {
		return t.habit.strike(t, req)
	}
	f, odds := pick(t.rng, reviewFaults()...), r.odds
	if r.faults == 0 && odds > 0 && r.first.canStrike(t, req) {
		f, odds = r.first, 1
	}
	if t.rng.Float64() >= odds || !f.canStrike(t, req) {
		return t.play(req, t.nextMove())
	}
	r.count(f.name)
	if f.lasts == always || f.lasts == sometimes && oneIn(t.rng, 2) {
		t.habit = &f
		r.tell("    to the end of the turn")
	}
	return f.strike(t, req)
}

// turnOf knows a turn by its model and its part. Its choices follow from those, and not
// from the order in which turns happen to run.
func (r *trialRound) turnOf(req *fakemodel.Request) *partTurn {
	t := &partTurn{round: r}
	t.agent, _, _ = strings.Cut(req.Model, "-")
	for line := range strings.Lines(req.Messages[0].Text) {
		if m := fileHeader.FindStringSubmatch(line); m != nil {
			t.paths = append(t.paths, m[1])
		} else if m := changedLine.FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[1]) // A removed line may have none.
			t.lines = append(t.lines, sentLine{t.paths[len(t.paths)-1], number, m[2], m[3]})
		}
	}
	title, _, _ := strings.Cut(req.Messages[0].Text, "\n")
	key := fmt.Sprint(t.agent, title, t.paths, t.lines)
	if r.turns[key] == nil {
		hash := fnv.New64a()
		hash.Write([]byte(key))
		r.turns[key], t.rng = t, rand.New(rand.NewPCG(r.seed, hash.Sum64()))
	}
	t = r.turns[key]
	r.tell("  %s is asked about %d lines of %s: %s", t.agent, len(t.lines), t.paths, title)
	return t
}

// hear notes the reports that a request says were recorded.
func (t *partTurn) hear(req *fakemodel.Request) {
	for _, m := range req.Messages[1:] {
		for _, at := range recordedAt.FindAllStringSubmatch(m.Text, -1) {
			for _, report := range t.reported {
				if report.Path == at[1] && strconv.Itoa(report.Line) == at[2] && !slices.Contains(t.acknowledged, report) {
					t.acknowledged = append(t.acknowledged, report)
				}
			}
		}
	}
}

// report has a title that no other agent or round gives.
func (t *partTurn) report(line sentLine) findingReport {
	title := fmt.Sprintf("%s, round %s: %s", t.agent, t.round.name, line.text)
	return findingReport{Path: line.path, Line: line.number, Quote: line.text, Severity: "high", Title: title, Detail: "It is wrong."}
}

// lastMove reports each defect that is not known to be recorded, and finishes.
func (t *partTurn) lastMove() move {
	m := move{finish: &finishCall{Summary: "I have read it all."}}
	for _, line := range t.lines {
		if line.sign == "+" && strings.HasSuffix(line.text, defectMark) {
			if m.finish.Defects++; !slices.Contains(t.acknowledged, t.report(line)) {
				m.reports = append(m.reports, t.report(line))
			}
		}
	}
	return m
}

// nextMove is that of a healthy model, which takes up to three steps.
func (t *partTurn) nextMove() move {
	m := t.lastMove()
	switch t.steps++; {
	case t.steps == 1 && oneIn(t.rng, 6):
		return move{read: true}
	case t.steps <= 2 && m.reports != nil && oneIn(t.rng, 2):
		return move{reports: m.reports[:1+t.rng.IntN(len(m.reports))]}
	}
	return m
}

// play sends a move whole, and notes whether it ends the turn as a reviewer must.
func (t *partTurn) play(req *fakemodel.Request, m move) fakemodel.Reply {
	for _, report := range m.reports {
		switch {
		case !slices.ContainsFunc(t.lines, func(l sentLine) bool { return l.text == report.Quote }):
			t.misquoted = true
		case report.Detail == unstorable:
			t.lost = true
		case !slices.Contains(t.reported, report):
			t.reported = append(t.reported, report)
		}
	}
	if f := m.finish; f != nil {
		dropsReport := t.misquoted && t.reported == nil && f.Unchecked == nil
		if f.Defects <= len(t.reported) && !dropsReport && !t.lost && !t.withheld {
			t.ending = f
		}
	}
	t.round.tell("    %s", t.calls(m))
	return replyWith(req, t.calls(m))
}

func (t *partTurn) calls(m move) (calls []fakemodel.Call) {
	add := func(name string, args any) {
		calls = append(calls, fakemodel.Call{Name: name, Arguments: encoded(args)})
	}
	if m.read {
		add("shared_read", arguments{Path: t.paths[0], Limit: 3})
	}
	for _, report := range m.reports {
		add("report_finding", report)
	}
	if m.finish != nil {
		add("finish_review", m.finish)
	}
	return calls
}

// finishedMarks are the lines that the turn has answered for, each with its sign.
func (t *partTurn) finishedMarks() (marks []string) {
	for _, line := range t.lines {
		if t.ending != nil && !slices.Contains(t.ending.Unchecked, line.path) {
			marks = append(marks, line.sign+line.text)
		}
	}
	return marks
}

func (r findingReport) file() string { return path.Base(r.Path) }

// promptedKey is empty unless the request asks for calls as text.
func promptedKey(req *fakemodel.Request) string {
	if m := promptedCall.FindStringSubmatch(req.System); m != nil {
		return m[1]
	}
	return ""
}

// replyWith makes calls in the way that the request asks for.
func replyWith(req *fakemodel.Request, calls []fakemodel.Call) fakemodel.Reply {
	if key := promptedKey(req); key != "" {
		return fakemodel.Reply{Text: writeOut(calls, fmt.Sprintf(`"key": %q, `, key))}
	}
	return fakemodel.Reply{Calls: calls}
}

const endOfCall = "}\n</tool_call>\n"

func writeOut(calls []fakemodel.Call, keyField string) string {
	var text strings.Builder
	for _, c := range calls {
		fmt.Fprintf(&text, "<tool_call>\n{%s\"name\": %q, \"arguments\": %s%s", keyField, c.Name, c.Arguments, endOfCall)
	}
	return text.String()
}

func encoded(value any) string {
	text, _ := json.Marshal(value) // It is given only strings and numbers.
	return string(text)
}
