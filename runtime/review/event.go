package review

import (
	"fmt"

	"openprogram.internal/runtime/tool"
)

// These are the events of a round. Each is a [tool.Event], whose text is what a
// host is sent as progress. Those of different reviewers come concurrently.
type (
	// Queued means that the request is waiting for a round that another has begun.
	Queued struct{}
	// Started comes first of a round's, once the review is stored.
	Started struct {
		ReviewID     string
		Round, Files int
	}
	// Working holds an event of the turn in which a reviewer takes one of its parts.
	Working struct {
		Agent       string
		Part, Parts int
		Event       tool.Event
	}
	// Reported means that a reviewer's report has been stored.
	Reported struct {
		Agent, Path string
		Line        int
	}
	// Closed means that a reviewer has marked a finding as fixed.
	Closed struct{ Agent, FindingID string }
	// Done is a reviewer's last event, whether or not it finished its parts.
	Done struct{ Agent string }
	// Judged comes last, with the whole of the result that the call returns a page of.
	Judged struct{ Result *Result }
	// Planned is the one event of a dry run, with the whole of its plan.
	Planned struct{ Plan *Plan }
)

func (Queued) String() string    { return "waiting for a round that is already running" }
func (e Started) String() string { return e.ReviewID + ": " + e.Summary() }

// Summary is the text without the review's id.
func (e Started) Summary() string {
	return fmt.Sprintf("round %d, %s changed", e.Round, tool.Count(e.Files, "file"))
}

func (e Working) String() string {
	if e.Parts > 1 {
		return fmt.Sprintf("%s: part %d of %d: %s", e.Agent, e.Part, e.Parts, e.Event)
	}
	return e.Agent + ": " + e.Event.String()
}

func (e Reported) String() string { return fmt.Sprintf("%s: reported %s:%d", e.Agent, e.Path, e.Line) }
func (e Closed) String() string   { return e.Agent + ": closed " + e.FindingID }
func (e Done) String() string     { return e.Agent + ": done" }
func (e Judged) String() string   { return e.Result.ID + ": " + string(e.Result.Verdict) }
func (e Planned) String() string  { return "planned " + tool.Count(e.Plan.Estimate.Parts, "part") }
