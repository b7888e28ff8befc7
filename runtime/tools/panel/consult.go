package panel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/history"
	"openprogram.internal/sessions"
)

// An entry is one agent's part of the result of consult.
type entry struct {
	Agent string `json:"agent"`
	agent.Answer
	*details
}

type details struct {
	State sessions.State `json:"state"`
	Model string         `json:"model"`
}

type consultArgs struct {
	Prompt      string       `json:"prompt"`
	Agents      []string     `json:"agents"`
	SessionIDs  []string     `json:"session_ids"`
	Files       []string     `json:"files"`
	Effort      model.Effort `json:"effort"`
	WaitSeconds *float64     `json:"wait_seconds"`
}

// wantsDetails is false for a plain call to a server without a host's habits.
// Programs rely on getting exactly the keys of an [entry] without them.
func (a consultArgs) wantsDetails(r Replies) bool {
	return r.Within > 0 || r.MaxText > 0 || a.SessionIDs != nil || a.Files != nil || a.Effort != "" || a.WaitSeconds != nil
}

func consult(o Options) *tool.Tool {
	return &tool.Tool{
		Name:        "consult",
		Description: "Put one question to several agents at once. Each answer is a session that prompt_send can continue.",
		Schema: tool.NewSchema(`{"type":"object","properties":{` +
			`"prompt":{"type":"string","minLength":1,"pattern":"\\S"},` +
			`"agents":{"type":"array","items":{"type":"string"},"minItems":1,"description":"Ids from agents_list; all by default."},` +
			`"files":{"type":"array","items":{"type":"string"},"maxItems":20,"description":"Shared text files or images to send along."},` +
			`"effort":{"type":"string","enum":["low","medium","high"]},` +
			`"session_ids":{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":64,"description":"For a round of debate: these sessions go on, and each is shown the others' last answers."},` +
			`"wait_seconds":{"type":"number","minimum":0,"description":"Return by then; turn_wait collects turns that still run."}` +
			`},"required":["prompt"],"additionalProperties":false}`),
		Capability:  authority.Reply,
		StartsTurns: true,
		Run:         tool.Typed(o.consult),
	}
}

func (o Options) consult(ctx context.Context, call *tool.Call, args consultArgs) (tool.Result, error) {
	timeUp, release := o.Replies.TimeUp(args.WaitSeconds)
	defer release()
	prompts, err := o.prompts(ctx, call, args)
	if err != nil {
		return nil, err
	}
	turns, startErrors := make([]*agent.Turn, len(prompts)), make([]error, len(prompts))
	for i, prompt := range prompts {
		turns[i], startErrors[i] = o.Runner.Start(ctx, prompt)
	}

	entries, excerpts := make([]entry, len(prompts)), make([]history.Excerpt, len(prompts))
	for i, prompt := range prompts {
		status, err := agent.Status{Answer: agent.Answer{SessionID: prompt.SessionID}}, startErrors[i]
		if err == nil {
			if status, err = turns[i].WaitUntil(timeUp); err != nil && turns[i].Stored() {
				status.SessionID = turns[i].SessionID()
			}
		}
		a := o.Replies.Answer(status)
		if err != nil {
			status.State, a.Text, a.Failed = sessions.Stopped, failureText(err), true
			if ctx.Err() == nil && !errors.Is(err, agent.ErrCancelled) {
				o.Runner.Log.Error("consult: turn not run", "agent", prompt.Agent, "error", err)
			}
		}
		entries[i] = entry{Agent: prompt.Agent, Answer: a}
		if args.wantsDetails(o.Replies) {
			entries[i].details = &details{status.State, o.Settings.Agent(prompt.Agent).Model}
		}
		excerpts[i] = history.Excerpt{SessionID: a.SessionID, MessageID: a.MessageID, Text: &entries[i].Text}
	}
	return o.Replies.JSON(entries, excerpts...)
}

// prompts checks and prepares everything, so that a mistake starts no turn.
func (o Options) prompts(ctx context.Context, call *tool.Call, args consultArgs) (prompts []agent.Prompt, err error) {
	switch {
	case args.SessionIDs != nil && args.Agents != nil:
		return nil, tool.Fail(tool.InvalidValue, "a session keeps its agent, so give session_ids or agents, not both", nil)
	case args.SessionIDs != nil:
		prompts, err = o.debate(ctx, args.SessionIDs)
	default:
		prompts, err = choose(o.Members, args.Agents)
	}
	if err != nil {
		return nil, err
	}
	files, err := o.readFiles(ctx, call.Caller, args.Files)
	for i := range prompts {
		p := &prompts[i]
		p.Caller, p.Store, p.Text, p.Effort = call.Caller, o.Store, args.Prompt, args.Effort
		p.Attachments = append(p.Attachments, files...)
		p.Progress = func(e tool.Event) { call.Progress(tool.Message(p.Agent + ": " + e.String())) }
	}
	return prompts, err
}

// choose returns a prompt for each agent asked for, or else for all of them.
func choose(members []Member, asked []string) (prompts []agent.Prompt, err error) {
	if len(members) == 0 {
		return nil, tool.Fail(tool.NotFound, "no agent is configured; the owner can add one with `mcp-serve init --model PROVIDER/MODEL`", nil)
	}
	if asked == nil {
		for _, m := range members {
			asked = append(asked, m.ID)
		}
	}
	for _, id := range distinct(asked) {
		if err := checkAgent(members, id); err != nil {
			return nil, err
		}
		prompts = append(prompts, agent.Prompt{Agent: id})
	}
	return prompts, nil
}

// distinct drops repeats, and keeps the order.
func distinct(all []string) (once []string) {
	for _, s := range all {
		if !slices.Contains(once, s) {
			once = append(once, s)
		}
	}
	return once
}

func failureText(err error) string {
	if errors.Is(err, agent.ErrCancelled) {
		return "[failed] CANCELLED: this turn was cancelled; its session can be continued"
	}
	sentence, ok := agent.PublicError(err)
	if !ok {
		sentence = "the turn could not be run"
	}
	return "[failed] " + string(tool.Unavailable) + ": " + sentence
}

// readFiles calls shared_read through the gate, so a file reaches an agent only
// if the caller could have read it.
func (o Options) readFiles(ctx context.Context, caller tool.Caller, paths []string) (files []agent.Attachment, _ error) {
	for _, path := range distinct(paths) {
		arguments, _ := tool.Marshal(struct { // A string always marshals.
			Path string `json:"path"`
		}{path})
		result, err := o.Settings.Gate.Call(ctx, gate.Request{Caller: caller, Tool: "shared_read", Arguments: arguments})
		if _, denied := errors.AsType[*gate.Denial](err); denied || errors.Is(err, gate.ErrUnknownTool) {
			return nil, tool.Fail(tool.InvalidValue, "files needs shared_read, and the owner does not allow that on one of these paths; leave it out", nil)
		} else if err != nil {
			return nil, err
		}
		files = append(files, agent.Attachment{Title: fmt.Sprintf("The file %q", path), Content: result})
	}
	return files, nil
}

// debate returns a prompt for each session, with the others' last answers.
func (o Options) debate(ctx context.Context, sessionIDs []string) (prompts []agent.Prompt, _ error) {
	answers := map[string]agent.Attachment{}
	for _, id := range distinct(sessionIDs) {
		session, err := o.Store.Session(ctx, id)
		if err != nil {
			return nil, sessionFailure(err)
		}
		state, last, err := o.Store.LastTurn(ctx, id)
		switch {
		case err != nil:
			return nil, sessionFailure(err)
		case state == sessions.Running:
			return nil, tool.Fail(tool.InvalidValue, "one of those sessions is still running, so no round was started; collect its answer with turn_wait first", nil)
		case state == sessions.Finished && last.Failure == "":
			// Each line is marked, so that no answer can pass for another, or for the prompt.
			quoted := "> " + strings.ReplaceAll(last.Text, "\n", "\n> ")
			answers[id] = agent.Attachment{Title: fmt.Sprintf("The last answer of %q, another agent on this panel", session.Agent), Content: tool.Text(quoted)}
		}
		prompts = append(prompts, agent.Prompt{SessionID: id, Agent: session.Agent})
	}
	for i := range prompts {
		for _, other := range slices.Delete(slices.Clone(prompts), i, i+1) {
			if answer, ok := answers[other.SessionID]; ok {
				prompts[i].Attachments = append(prompts[i].Attachments, answer)
			}
		}
	}
	return prompts, nil
}
