package reliability

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A reviewResult is what these tests read of a review.
type reviewResult struct {
	Verdict    string   `json:"verdict"`
	State      string   `json:"state"`
	Round      int      `json:"round"`
	Unreviewed []string `json:"unreviewed"`
	Findings   []struct {
		Status  string `json:"status"`
		Reports []struct {
			Title string `json:"title"`
		} `json:"reports"`
	} `json:"findings"`
}

// has reports whether an open finding holds a report. No model here closes one.
func (r *reviewResult) has(report findingReport) bool {
	for _, f := range r.Findings {
		for _, stored := range f.Reports {
			if f.Status == "open" && stored.Title == report.Title {
				return true
			}
		}
	}
	return false
}

func (r *reviewResult) exitCode(failOn bool) int {
	switch {
	case failOn && len(r.Findings) > 0:
		return 3
	case r.Verdict == "incomplete":
		return 1
	}
	return 0
}

// A record is what the model knows of a review, from what it was sent and what it said.
type record struct {
	finished []finishedFile
	// owed are the reports that the review must hold.
	owed []findingReport
	// last is the result that the previous round left.
	last *reviewResult
}

type finishedFile struct {
	agent, name string
	version     version
}

// judge adds a round to the record, and holds its results to that.
func (tr *trial) judge(r *trialRound) error {
	if r.stored == nil || r.returned == nil && len(r.turns) == 0 && reflect.DeepEqual(r.stored, tr.last) {
		if r.returned != nil || len(r.turns) > 0 {
			return errors.New("the round ran, and its review is not stored")
		}
		tr.counts.add("rounds by state", "not begun")
		return nil
	}
	tr.enter(r)
	tr.last = r.stored
	tr.counts.add("verdicts", r.stored.Verdict)
	tr.counts.add("rounds by state", r.stored.State)
	if r.returned != nil {
		if err := tr.check(r, r.returned); err != nil {
			return fmt.Errorf("round %s: %w\nit returned %+v", r.name, err, *r.returned)
		}
		if !reflect.DeepEqual(r.returned, r.stored) {
			return fmt.Errorf("round %s returned %+v\nbut review_get gives %+v", r.name, *r.returned, *r.stored)
		}
	}
	if err := tr.check(r, r.stored); err != nil {
		return fmt.Errorf("round %s: %w\nreview_get gives %+v", r.name, err, *r.stored)
	}
	return nil
}

// enter notes the versions that a round finished. An agent has finished one if it has
// answered for every line by which that differs from the base, or from another version
// that it has finished.
func (tr *trial) enter(r *trialRound) {
	marks := map[[2]string]bool{}
	for _, t := range r.turns {
		tr.owed = append(tr.owed, t.acknowledged...)
		if !r.disturbed && !r.hasty {
			tr.owed = append(tr.owed, t.reported...)
		}
		// The model cannot tell when a failed write has cost it a report that came with its ending.
		if t.ending == nil || slices.ContainsFunc(t.reported, func(report findingReport) bool { return !r.stored.has(report) }) {
			tr.counts.add("parts", "unfinished")
			continue
		}
		tr.counts.add("parts", "finished")
		for _, mark := range t.finishedMarks() {
			marks[[2]string{t.agent, mark}] = true
		}
	}
	for _, agent := range r.agents {
		for _, name := range r.read.changedFrom(tr.repo.base) {
			leadsHere := func(from version) bool {
				return !slices.ContainsFunc(r.read[name].marksFrom(from), func(mark string) bool { return !marks[[2]string{agent, mark}] })
			}
			if leadsHere(tr.repo.base[name]) || slices.ContainsFunc(tr.finished, func(f finishedFile) bool {
				return f.agent == agent && f.name == name && leadsHere(f.version)
			}) {
				tr.finished = append(tr.finished, finishedFile{agent, name, r.read[name]})
			}
		}
	}
}

func (tr *trial) check(r *trialRound, result *reviewResult) error {
	files := tr.repo.now
	if result.State != "finished" {
		files = r.read // A round that was stopped never looked at them again.
		if !r.disturbed || result.State != "stopped" || result.Verdict != "incomplete" {
			return errors.New("the state has no cause, or does not fit the verdict")
		}
	}
	changed := files.changedFrom(tr.repo.base)
	for _, name := range changed {
		isFinished := slices.ContainsFunc(tr.finished, func(f finishedFile) bool {
			return slices.Contains(r.agents, f.agent) && f.name == name && slices.Equal(f.version, files[name])
		})
		if !isFinished && (result.Verdict != "incomplete" || !slices.Contains(result.Unreviewed, name)) {
			return fmt.Errorf("no reviewer finished %s, and the result does not say so", name)
		}
	}
	for _, report := range tr.owed {
		if slices.Contains(changed, report.file()) && !result.has(report) {
			return fmt.Errorf("the report %q is lost", report.Title)
		}
	}

	want := "clean"
	switch {
	case len(result.Unreviewed) > 0 && !r.struck && !r.hasty:
		return errors.New("the round had no fault, and files are unreviewed")
	case len(result.Unreviewed) > 0 || result.State != "finished":
		want = "incomplete"
	case len(result.Findings) > 0:
		want = "findings"
	case len(changed) == 0:
		want = "empty"
	}
	if result.Verdict != want {
		return fmt.Errorf("the verdict should be %s", want)
	}
	return nil
}
