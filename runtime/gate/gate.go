// Package gate is the only code that can start a tool. A host's tool_call, the
// agent's model and the owner's commands all go through it, so they meet the
// same rules and leave the same audit lines.
//
// Start with [Gate.Call]. It finds the tool in a [Registry], checks the
// arguments, resolves the paths among them with [RealPath], has
// [authority.Policy] decide, writes the audit line, and only then runs the tool.
// It hides secrets in what goes in and in what comes out.
//
// [Gate.Offered] lists the tools that a caller may be told of, and
// [Gate.Predict] says what a call would meet, without making it.
package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/internal/mounts"
	"openprogram.internal/runtime/internal/sniff"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
)

// A Gate is safe for concurrent use. Set every field before the first call.
type Gate struct {
	Registry *Registry
	Exposed  []string // in the owner's order, without repeats
	Policy   *authority.Policy
	Audit    *audit.Log
	Secrets  redact.Secrets
	Log      *slog.Logger

	mounts mounts.Cache
}

// A Request asks for one tool to be run.
type Request struct {
	Caller tool.Caller
	// SessionID is set when the agent's model is asking, during a turn.
	SessionID string
	Tool      string
	// Arguments is a JSON object. Empty and null mean {}.
	Arguments json.RawMessage
	// Adapt, unless nil, rewrites the arguments before they are checked.
	Adapt func(*tool.Schema, json.RawMessage) json.RawMessage
	// Only, unless nil, puts the tools out of reach for which it is false.
	Only func(*tool.Tool) bool
	// TurnTools exist for this turn alone. They are in no registry, so they need
	// no exposure and nothing else can call them. The policy still applies.
	TurnTools []*tool.Tool
	// Version is handed to the tool.
	Version *tool.Version
	// Progress may be nil. It must not block.
	Progress func(tool.Event)
}

// fromOwner is false for a model's call, even in a turn that the owner began.
func (r Request) fromOwner() bool { return r.Caller.Tier() == authority.Owner && r.SessionID == "" }

// admits reports whether a request of this kind may name t at all.
func (r Request) admits(t *tool.Tool) bool {
	nests := r.SessionID != "" && t.StartsTurns
	return !nests && (r.Only == nil || r.Only(t))
}

// ErrUnknownTool is the one answer for a tool that does not exist and for one
// that is not exposed, so that a caller cannot tell them apart.
var ErrUnknownTool = errors.New("unknown runtime tool")

// A Denial is the gate's refusal: the tool never started.
type Denial struct {
	authority.Decision
}

// Error is safe to show to a caller.
func (d *Denial) Error() string { return "[denied] " + string(d.Code) + ": " + d.Reason }

// Call runs a tool if the caller may. Its error is [ErrUnknownTool], a
// [tool.ArgumentError], a [*Denial], a [*tool.Failure], or the cause of ctx.
func (g *Gate) Call(ctx context.Context, req Request) (tool.Result, error) {
	result, err := g.call(ctx, req)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		if !req.fromOwner() { // The owner gets the whole error anyway.
			g.Log.Warn("tool failed", "tool", req.Tool, "error", failure)
		}
		g.Note(req.Caller, req.entry(audit.ToolFailed, string(failure.Code())))
	}
	return result, err
}

func (g *Gate) call(ctx context.Context, req Request) (result tool.Result, err error) {
	// This covers the validator too, which can panic on an upstream's schema.
	defer func() {
		if p := recover(); p != nil {
			result, err = nil, executionFailed(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	t, err := g.lookUp(ctx, req)
	if err != nil {
		return nil, err
	}
	call, err := g.prepare(t, req)
	if err != nil {
		return nil, err
	}
	if denial := g.judge(ctx, t, call); denial != nil {
		g.Note(req.Caller, req.entry(audit.ToolDenied, string(denial.Code)))
		return nil, denial
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := g.record(req.Caller, req.entry(audit.ToolAllowed, "")); err != nil {
		return nil, tool.Fail(tool.Unavailable, "the audit log cannot be written, so the tool did not run; have the owner run `mcp-serve doctor`", err)
	}
	return g.run(ctx, t, call)
}

// lookUp finds the tool. Exposure comes first, so that naming a hidden tool
// does not start its upstream.
func (g *Gate) lookUp(ctx context.Context, req Request) (*tool.Tool, error) {
	if t := named(req.TurnTools, req.Tool); t != nil {
		return t, nil
	}
	if req.fromOwner() || slices.Contains(g.Exposed, req.Tool) {
		t, err := g.Registry.find(ctx, req.Tool)
		if err != nil {
			return nil, err
		}
		if t != nil && req.admits(t) {
			return t, nil
		}
	}
	if named(g.Registry.tools, req.Tool) == nil {
		req.Tool = "" // An unknown name is the caller's own text, so it is not audited.
	}
	g.Note(req.Caller, req.entry(audit.ToolDenied, "TOOL_NOT_EXPOSED"))
	return nil, ErrUnknownTool
}

// prepare checks the arguments and resolves the paths among them.
func (g *Gate) prepare(t *tool.Tool, req Request) (*tool.Call, error) {
	if req.Adapt != nil {
		req.Arguments = req.Adapt(t.Schema, req.Arguments)
	}
	if t.Repair != nil {
		req.Arguments = t.Repair(req.Arguments)
	}
	args, err := g.canonical(req.Arguments)
	if err != nil {
		return nil, err
	}
	if err := t.Schema.Validate(args); err != nil {
		return nil, err
	}
	paths, args, err := resolvePaths(t, g.Registry.bareName(t.Name), args)
	if err != nil {
		return nil, err
	}
	call := &tool.Call{
		Caller:     req.Caller,
		Arguments:  args,
		Paths:      paths,
		Version:    req.Version,
		Progress:   req.Progress,
		Restricted: g.policyWith(&aliasFinder{fromParent: true}).Restricts,
		MayCall:    func(name string) bool { return g.mayCall(req, name, paths) },
		Declined:   func() { g.Note(req.Caller, req.entry(audit.QuestionDeclined, "")) },
	}
	if call.Progress == nil {
		call.Progress = func(tool.Event) {}
	}
	return call, nil
}

// canonical re-encodes arguments, so that the gate and the tool cannot read a
// repeated key differently, and no escape can disguise a secret.
func (g *Gate) canonical(args json.RawMessage) (json.RawMessage, error) {
	var value any
	dec := json.NewDecoder(bytes.NewReader(args))
	dec.UseNumber()
	if len(args) > 0 && dec.Decode(&value) != nil {
		return nil, tool.ArgumentError("they must be a JSON object")
	}
	if value == nil {
		return json.RawMessage("{}"), nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return json.RawMessage(g.Secrets.Hide(string(encoded))), nil
}

// mayCall is [tool.Call.MayCall]. A command that has taken a built-in's name
// is not that built-in.
func (g *Gate) mayCall(req Request, name string, paths []authority.Path) bool {
	t := named(g.Registry.tools, name)
	return t != nil && !t.External && (req.fromOwner() || slices.Contains(g.Exposed, name)) &&
		g.policyWith(new(aliasFinder)).Decide(req.Caller.Identity, g.facts(t, paths)).Verdict == authority.Run
}

// judge returns nil if the policy, or the owner when asked, lets the call run.
func (g *Gate) judge(ctx context.Context, t *tool.Tool, call *tool.Call) *Denial {
	decision := g.policyWith(new(aliasFinder)).Decide(call.Caller.Identity, g.facts(t, call.Paths))
	switch decision.Verdict {
	case authority.Run:
		return nil
	case authority.AskOwner:
		approver := call.Caller.Approver
		if approver != nil && approver.Approve(ctx, fmt.Sprintf("Run %s with %s?", t.Name, call.Arguments)) {
			return nil
		}
		return &Denial{authority.Decision{Code: "APPROVAL_DECLINED", Reason: "the owner said no", Rule: decision.Rule}}
	default:
		return &Denial{decision}
	}
}

func (g *Gate) facts(t *tool.Tool, paths []authority.Path) authority.Call {
	return authority.Call{
		Tool:       t.Name,
		BareName:   g.Registry.bareName(t.Name),
		Capability: t.Capability,
		External:   t.External,
		Paths:      paths,
	}
}

// run turns whatever the tool returns into a clean result or a [*tool.Failure].
func (g *Gate) run(ctx context.Context, t *tool.Tool, call *tool.Call) (tool.Result, error) {
	result, err := t.Run(ctx, call)
	if err == nil {
		return g.inspect(t, result)
	}
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return nil, failure
	}
	return nil, executionFailed(err)
}

func executionFailed(cause error) error {
	return tool.Fail(tool.ExecutionFailed, "the tool failed; the owner can see why with `mcp-serve tools run`", cause)
}

// inspect lets through only valid text without secrets, and real images.
func (g *Gate) inspect(t *tool.Tool, result tool.Result) (tool.Result, error) {
	hugeImage := func(block tool.Block) bool { return len(block.Image) > tool.MaxResult }
	if slices.ContainsFunc(result, hugeImage) || t.External && result.Oversized() {
		return nil, tool.Fail(tool.TooLarge, "the result is past the limit of 4 MiB; ask for less", nil)
	}
	clean := make(tool.Result, len(result))
	for i, block := range result {
		if block.MediaType == "" && block.Image == nil {
			clean[i].Text = g.Secrets.Hide(strings.ToValidUTF8(block.Text, "\uFFFD"))
			continue
		}
		actual := sniff.ImageType(block.Image)
		if actual == "" || !strings.HasPrefix(block.MediaType, "image/") || g.Secrets.InBytes(block.Image) {
			return nil, tool.Fail(tool.UnsupportedContent, "the result is neither text nor a PNG, JPEG, GIF or WebP image",
				fmt.Errorf("declared as %q, found %q", block.MediaType, actual))
		}
		clean[i] = tool.Block{Image: block.Image, MediaType: actual}
	}
	return g.hideAcrossBlocks(clean), nil
}

// hideAcrossBlocks hides a secret that runs from one text block into the next.
// A result that has one comes back as a single text, followed by its images.
func (g *Gate) hideAcrossBlocks(result tool.Result) tool.Result {
	if len(result) < 2 {
		return result
	}
	whole := strings.Join(result.Texts(), "")
	if !g.Secrets.In(whole) {
		return result
	}
	images := slices.DeleteFunc(result, func(block tool.Block) bool { return block.MediaType == "" })
	return append(tool.Text(g.Secrets.Hide(whole)), images...)
}

// Note audits an event whose outcome stands even if the record is lost.
func (g *Gate) Note(caller tool.Caller, e audit.Entry) {
	if err := g.record(caller, e); err != nil {
		g.Log.Error("audit event lost", "event", e.Event, "error", err)
	}
}

func (g *Gate) record(caller tool.Caller, e audit.Entry) error {
	e.ClientID, e.RequestID = caller.ClientID(), caller.RequestID
	return g.Audit.Write(e)
}

func (r Request) entry(event audit.Event, reason string) audit.Entry {
	return audit.Entry{Event: event, SessionID: r.SessionID, Tool: r.Tool, Reason: reason}
}
