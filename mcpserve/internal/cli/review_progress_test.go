package cli

import (
	"io"
	"testing"

	"openprogram.internal/mcpserve/internal/server"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/tool"
)

func TestReviewProgress(t *testing.T) {
	p := &reviewProgress{status: &statusLine{w: io.Discard, live: true}}
	for _, step := range []struct {
		event tool.Event
		want  string
	}{
		{review.Started{ReviewID: "review_1", Round: 2, Files: 3}, "round 2, 3 files changed"},
		{review.Working{Agent: "main", Parts: 1, Event: agent.Started{SessionID: "mcp_1"}}, "main: reading"},
		{tool.Message(server.Heartbeat), "main: reading."},
		{review.Working{Agent: "step", Part: 2, Parts: 3, Event: agent.Waiting{Step: 2}}, "main: reading · step: part 2 of 3: thinking"},
		{review.Done{Agent: "step"}, "main: reading · step: done"},
		{review.Working{Agent: "main", Event: agent.Calling{Tool: "shared_read"}}, "main: calling shared_read · step: done"},
		{review.Reported{Agent: "main", Path: "a session b", Line: 7}, "1 reported · main: reported a session b:7 · step: done"},
		{review.Closed{Agent: "main", FindingID: "finding_1"}, "1 reported · main: closed finding_1 · step: done"},
	} {
		if p.show(step.event); p.status.drawn != step.want {
			t.Errorf("after %q: got %q, want %q", step.event, p.status.drawn, step.want)
		}
	}
	p.stop()
	if p.show(review.Done{Agent: "main"}); p.status.drawn != "" {
		t.Errorf("%q is drawn after the end", p.status.drawn)
	}
}
