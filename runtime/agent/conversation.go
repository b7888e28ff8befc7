package agent

import (
	"context"
	"iter"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

const (
	leftOutNotice     = "[Earlier turns of this session were left out to fit the context.]\n\n"
	interruptedNotice = "[This turn was interrupted before I could answer.]"
	outOfStepsNotice  = "You have used all your tool steps. Without calling a tool, report what you have found and what is left to do."
	noImagesNotice    = "\n[This model cannot take the image that the tool returned.]"
)

// A conversation builds a turn's requests, each within the model's context.
type conversation struct {
	agent        Agent
	loadOutputs  func(context.Context, *sessions.Message) error
	instructions instructions
	tools        []model.Tool
	window

	tokens     int // the context's size, as far as we know it
	outOfSteps bool
	// plain leaves out images, and the reasoning of earlier turns. ornate
	// records that the last request had either.
	plain, ornate bool
}

func (l *loop) loadConversation(ctx context.Context) (*conversation, error) {
	c := &conversation{agent: l.agent, loadOutputs: l.runner.Store.LoadOutputs}
	offered := l.runner.Gate.Offered(ctx, l.prompt.Caller.Identity)
	for _, t := range offered {
		if !t.StartsTurns {
			schema, _ := t.Schema.MarshalJSON() // it returns what it was given
			c.tools = append(c.tools, model.Tool{Name: t.Name, Description: t.Description, Schema: schema})
		}
	}
	var err error
	if c.instructions, err = l.loadInstructions(ctx, offered); err != nil {
		return nil, err
	}
	c.resize(l.runner.learnt.of(l.agent))
	return c, c.read(l.runner.Store.Branch(ctx, l.sessionID))
}

// read takes from a branch, newest first, no more than could be sent. It
// resumes the previous request's window if the context is still the same.
func (c *conversation) read(branch iter.Seq2[sessions.Message, error]) error {
	var (
		from, size int
		bookmarked bool
	)
	for m, err := range branch {
		if err != nil {
			return err
		}
		if mark := m.Window; !bookmarked && mark.Tokens > 0 {
			bookmarked = true
			if m.Model == c.agent.Model && mark.Configured == c.agent.ContextTokens && mark.Tokens <= c.tokens {
				c.resize(mark.Tokens)
				from, c.wholeFrom = mark.From, mark.WholeFrom
			}
		}
		c.messages = append(c.messages, m)
		size += abridgedForm(c.room).size(&m)
		if m.Depth <= from || size > c.room {
			break
		}
	}
	slices.Reverse(c.messages)
	c.messages = c.messages[slices.IndexFunc(c.messages, func(m sessions.Message) bool { return m.Kind == sessions.Prompt }):]
	return nil
}

// bookmark is stored with each reply, for the next turn to resume from.
func (c *conversation) bookmark() sessions.Window {
	return sessions.Window{Configured: c.agent.ContextTokens, Tokens: c.tokens, From: c.messages[0].Depth, WholeFrom: c.wholeFrom}
}

func (c *conversation) add(step sessions.Message) { c.messages = append(c.messages, step) }

func (c *conversation) resize(tokens int) {
	c.tokens = tokens
	c.room = max(tokens-outputReserve(c.agent, tokens)-c.overhead(), 0)
}

// overhead is the size of all that a request holds besides the history.
func (c *conversation) overhead() int {
	system, besidePrompt := c.instructions.render(c.tokens)
	size := tokensIn(len(system)+len(besidePrompt)+len(leftOutNotice)+len(outOfStepsNotice)) + 2*frameTokens
	for _, t := range c.tools {
		size += 2*frameTokens + tokensIn(len(t.Name)+len(t.Description)+len(t.Schema))
	}
	return size
}

// shrink lowers the context's size after an overflow, and reports whether
// that makes the request any smaller.
func (c *conversation) shrink(limit, requested int) bool {
	sent := c.overhead() + c.size()
	c.resize(min(afterOverflow(sent, limit, requested), c.tokens*9/10))
	c.fit()
	return c.overhead()+c.size() < sent
}

// simplify drops what a model may be unable to take, so that one picture or
// one stale signature does not end the session. It reports whether any was sent.
func (c *conversation) simplify() bool {
	c.plain = true
	return c.ornate
}

func (c *conversation) request(ctx context.Context) (model.Request, error) {
	c.fit()
	// Some servers would cut such a request short without a word. Allow for
	// the caution in our estimate before refusing it.
	if limit := c.agent.ContextTokens; limit > 0 && (c.overhead()+c.size())*2/3 > limit {
		return model.Request{}, contextOverflow
	}
	system, besidePrompt := c.instructions.render(c.tokens)
	req := model.Request{System: system, Tools: c.tools, Messages: make([]model.Message, 0, len(c.messages)+1)}
	c.ornate = false
	prompt := c.promptIndex()
	for i := range c.messages {
		m, f := &c.messages[i], c.form(i, prompt)
		if f.needsOutputs(m) {
			if err := c.loadOutputs(ctx, m); err != nil {
				return model.Request{}, err
			}
		}
		out := f.render(m)
		c.trim(&out, i < prompt)
		switch {
		case i == 0 && m.Depth > 1:
			out.Text = leftOutNotice + out.Text
		case i > 0 && m.Kind == sessions.Prompt && c.messages[i-1].Kind != sessions.Answer:
			req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Text: interruptedNotice})
		}
		if i == prompt {
			out.Text += besidePrompt
		}
		req.Messages = append(req.Messages, out)
	}
	if c.outOfSteps {
		req.Tools = nil
		req.Messages = append(req.Messages, model.Message{Role: model.User, Text: outOfStepsNotice})
	}
	return req, nil
}

// trim makes a message plain if the conversation is, and otherwise notes
// whether it is ornate.
func (c *conversation) trim(m *model.Message, earlierTurn bool) {
	hasImages := slices.ContainsFunc(m.Calls, func(call model.Call) bool { return len(call.Result.Images) > 0 })
	if !c.plain {
		c.ornate = c.ornate || hasImages || earlierTurn && m.Replay != nil
		return
	}
	if earlierTurn {
		m.Replay = nil
	}
	for i := range m.Calls {
		if result := &m.Calls[i].Result; len(result.Images) > 0 {
			result.Text, result.Images = strings.TrimSpace(result.Text+noImagesNotice), nil
		}
	}
}
