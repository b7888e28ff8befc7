package hosts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"openprogram.internal/runtime/tool"
)

// Habits are the allowances that the server makes for a host. The zero value
// makes none, and is what a server without --host has.
type Habits struct {
	// MaxText, unless zero, bounds the text of a result, in bytes.
	MaxText int
	// RepairArguments corrects unambiguous slips before the gate sees them.
	RepairArguments bool
	// DropArgument names an argument that the host adds to every tool.
	DropArgument string
	// WrapJSON repeats JSON that is not an object inside one, as structuredContent.
	WrapJSON bool
	// QuietCancel leaves a request that the host cancelled unanswered.
	QuietCancel bool
	// ReplyWithin, unless zero, is how long a call may wait for a turn.
	ReplyWithin time.Duration
}

// HabitsOf returns the habits of the named host.
func HabitsOf(name string) (Habits, error) {
	if !slices.Contains(Names(), name) {
		return Habits{}, fmt.Errorf("want one of %s", strings.Join(Names(), ", "))
	}
	habits := map[string]Habits{
		// Claude Code takes the answer to a cancelled request for a protocol error.
		"claude-code": {QuietCancel: true},
		// These two give up on a call after about a minute, and have no setting for it.
		"claude-desktop": {ReplyWithin: 50 * time.Second},
		"cursor":         {ReplyWithin: 50 * time.Second},
		// Gemini CLI parses a result's first text as its structuredContent, and
		// then rejects the result unless that is an object.
		"gemini": {DropArgument: "wait_for_previous", WrapJSON: true},
	}[name]
	habits.MaxText = tool.MaxHostText
	habits.RepairArguments = true
	return habits, nil
}
