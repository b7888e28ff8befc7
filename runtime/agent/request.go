package agent

import (
	"context"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

const (
	leftOutNotice     = "[Earlier turns of this session were left out to fit the context.]\n\n"
	fewerStepsNotice  = "\n\n[Your first tool steps for this prompt were left out to fit the context.]"
	interruptedNotice = "[This turn was interrupted before I could answer.]"
	outOfStepsNotice  = "You have used all your tool steps. Without calling a tool, report what you have found and what is left to do."
	emptyReplyNotice  = "[Your reply was empty. Give your answer now, as text.]"
	noImagesNotice    = "\n[This model cannot take the image that the tool returned.]"

	noAttachedImagesNotice = "\n\n[This model cannot take the images that were attached.]"
)

// request fits the window and renders it, loading only the outputs that it sends.
func (c *conversation) request(ctx context.Context) (model.Request, error) {
	c.fit()
	if c.agent.overflows(c.sent()) { // Some servers would silently cut the request short.
		return model.Request{}, contextOverflow
	}
	if c.wholeAttachments && outputTokens(c.messages[c.promptIndex()].Calls) > wholeLimits(c.room).outputs {
		return model.Request{}, contextOverflow
	}
	req := model.Request{System: c.system, Tools: c.tools, Effort: c.agent.Effort, Limits: c.agent.Limits, NoCalls: c.outOfSteps}
	c.sentExtras = false
	prompt := c.promptIndex()
	for i := range c.messages {
		m, limits := &c.messages[i], c.limitsFor(i, prompt)
		if limits.needsOutputs(m) {
			if err := c.loadOutputs(ctx, m); err != nil {
				return model.Request{}, err
			}
		}
		if limits.outputs == 0 {
			unloadOutputs(m)
		}
		out := limits.render(m)
		c.handleExtras(&out, i < prompt)
		if i == 0 && c.crowdedOutBefore(i) {
			out.Text = leftOutNotice + out.Text
		}
		if i+1 < len(c.messages) && c.crowdedOutBefore(i+1) {
			out.Text += fewerStepsNotice
		}
		out.Text += c.beside(i, prompt)
		req.Messages = append(req.Messages, out)
		if notice := m.Briefing.Notice; notice != "" {
			if out.Role == model.User { // Two user messages may not be adjacent.
				req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Text: noTextNotice})
			}
			req.Messages = append(req.Messages, model.Message{Role: model.User, Text: notice})
		}
		if c.interrupted(i) {
			req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Text: interruptedNotice})
		}
	}
	return req, c.recordBriefing(ctx)
}

// unloadOutputs frees what is no longer sent. The store still has it.
func unloadOutputs(m *sessions.Message) {
	for i := range m.Calls {
		m.Calls[i].Output = sessions.Output{}
	}
}

// crowdedOutBefore reports whether messages are missing, for lack of room,
// straight before message i.
func (c *conversation) crowdedOutBefore(i int) bool {
	depth, previous := c.messages[i].Depth, 0
	if i > 0 {
		previous = c.messages[i-1].Depth
	}
	return depth-previous-1 > c.withheldBefore[depth]
}

// handleExtras strips a message's extras if the conversation asks for that, and
// otherwise notes whether it has any.
func (c *conversation) handleExtras(m *model.Message, earlierTurn bool) {
	if !c.stripExtras {
		c.sentExtras = c.sentExtras || m.HasImages() || earlierTurn && m.Replay != nil
		return
	}
	if earlierTurn {
		m.Replay = nil
	}
	if len(m.Images) > 0 {
		m.Text, m.Images = m.Text+noAttachedImagesNotice, nil
	}
	for i := range m.Calls {
		if result := &m.Calls[i].Result; len(result.Images) > 0 {
			result.Text, result.Images = strings.TrimSpace(result.Text+noImagesNotice), nil
		}
	}
}
