// Package tool defines a runtime tool: what it is given, what it returns and
// how it fails. Only the gate may start one.
package tool

import (
	"context"
	"encoding/json"

	"openprogram.internal/authority"
)

// A Tool is one entry in the registry.
type Tool struct {
	Name        string
	Description string
	Schema      *Schema
	Capability  authority.Capability

	// External marks a command or an upstream's tool, which runs only with
	// an allow rule and may not be given a protected path.
	External bool
	// PathArgs, unless nil, replaces the usual names of path arguments.
	PathArgs []string
	// Locate, unless nil, makes a path argument absolute.
	Locate func(arg string) string
	// DefaultPath, unless empty, is the path argument that the gate judges
	// when a call gives none.
	DefaultPath string
	// Misplaced, unless nil, reports whether one of a call's arguments would
	// not reach the program in the place that was meant for it.
	Misplaced func(name string, arguments map[string]json.RawMessage) bool
	// StartsTurns marks a tool that runs an agent. The agent's own model is not
	// offered it, because turns do not nest.
	StartsTurns bool
	// ChangesNothing marks a built-in tool that only reads, although its
	// capability would allow more.
	ChangesNothing bool

	// Run does the work, and stops soon after ctx ends. An error other than
	// one from [Fail] is reported as [ExecutionFailed].
	Run func(ctx context.Context, call *Call) (Result, error)
}

// OnlyReads reports whether the tool changes nothing. For an external tool,
// that is the owner's word.
func (t *Tool) OnlyReads() bool { return t.ChangesNothing || t.Capability == authority.MemoryRead }

// A Source is a changing set of tools whose names share a prefix.
type Source interface {
	// Tools returns the current set under their full names, starting the
	// source if need be. An error means that it is down for now.
	Tools(ctx context.Context) ([]*Tool, error)
}

// Separator joins the name of a [Source] to the bare name of its tool.
const Separator = "__"

// A Caller is who a call is made for. Work done on the caller's behalf is
// given the same Caller.
type Caller struct {
	authority.Identity
	RequestID string
	// Approver is asked only when the identity is the owner at a terminal.
	Approver Approver
}

// An Approver puts a question to the owner. Anything but a clear yes is false.
type Approver interface {
	Approve(ctx context.Context, question string) bool
}

// A Call is what the gate hands to a tool that it has let through. Its
// functions are never nil, never block, and are safe for concurrent use.
type Call struct {
	Caller Caller
	// Arguments is a JSON object that fits the tool's schema.
	Arguments json.RawMessage
	// Paths are the path arguments as the gate judged them. An external
	// tool finds the same real paths in Arguments.
	Paths []authority.Path

	// Progress tells the caller how far the work is. The event must not
	// quote an external program.
	Progress func(Event)
	// Restricted reports whether the owner's rules keep the named tool from
	// a path that this call has come across.
	Restricted func(tool string, path authority.Path) bool
	// MayCall reports whether the caller could call the named built-in tool on
	// the same paths, without asking anyone.
	MayCall func(tool string) bool
	// Declined records that the tool asked a question, which was declined.
	Declined func()
}

// An Event is some progress in a call. A host is sent its text, and a caller in
// this process can tell one kind from another by its type.
type Event interface{ String() string }

// A Message is an [Event] that is only text.
type Message string

func (m Message) String() string { return string(m) }

// Typed adapts a function that takes its arguments as a struct to [Tool.Run].
func Typed[Args any](run func(context.Context, *Call, Args) (Result, error)) func(context.Context, *Call) (Result, error) {
	return func(ctx context.Context, call *Call) (Result, error) {
		var args Args
		if err := decode(call.Arguments, &args); err != nil {
			return nil, Fail(InvalidValue, "a number is out of range or not whole", err)
		}
		return run(ctx, call, args)
	}
}

// decode is like [json.Unmarshal], but accepts 2.0 for an integer, as a schema
// does. Decoding and encoding the arguments again turns 2.0 into 2.
func decode(arguments json.RawMessage, into any) error {
	if json.Unmarshal(arguments, into) == nil {
		return nil
	}
	var fields jsonObject
	if err := json.Unmarshal(arguments, &fields); err != nil {
		return err
	}
	normalised, _ := json.Marshal(fields) // they were just decoded
	return json.Unmarshal(normalised, into)
}
