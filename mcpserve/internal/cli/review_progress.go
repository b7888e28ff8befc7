package cli

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/tool"
)

// A reviewProgress keeps what each reviewer is doing on one line of a terminal.
// Anywhere else it shows nothing.
type reviewProgress struct {
	status *statusLine

	mu       sync.Mutex
	result   review.Result
	plan     review.Plan
	agents   []string
	doing    []string // by agent
	reported int
	stopped  bool
}

func (p *reviewProgress) show(e tool.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	switch e := e.(type) {
	case review.Started:
		p.draw(e.Summary())
	case review.Working:
		e.Event = shortened(e.Event)
		p.update(e.Agent, e)
	case review.Reported:
		p.reported++
		p.update(e.Agent, e)
	case review.Closed:
		p.update(e.Agent, e)
	case review.Done:
		p.update(e.Agent, e)
	case review.Judged:
		p.result = *e.Result
	case review.Planned:
		p.plan = *e.Plan
	default: // It is the heartbeat, or the wait for another round.
		p.draw(e.String())
	}
}

func (p *reviewProgress) update(agentID string, e tool.Event) {
	if !slices.Contains(p.agents, agentID) {
		p.agents, p.doing = append(p.agents, agentID), append(p.doing, "")
	}
	p.doing[slices.Index(p.agents, agentID)] = e.String()
	line := strings.Join(p.doing, " · ")
	if p.reported > 0 {
		line = fmt.Sprintf("%d reported · %s", p.reported, line)
	}
	p.draw(line)
}

func (p *reviewProgress) draw(line string) {
	if p.status.live {
		p.status.show(line)
	}
}

// stop erases the line for good. A cancelled reviewer may still be cleaning up.
func (p *reviewProgress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.status.clear()
}

// shortened words a turn's event so that several fit on the line.
func shortened(e tool.Event) tool.Event {
	switch e := e.(type) {
	case agent.Started:
		return tool.Message("reading")
	case agent.Waiting:
		return tool.Message("thinking")
	case agent.Calling:
		return tool.Message("calling " + e.Tool)
	case agent.Running:
		return tool.Message(e.Tool + ": " + e.Event.String())
	}
	return e
}
