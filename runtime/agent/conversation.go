package agent

import (
	"context"
	"iter"
	"slices"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

// A conversation builds a turn's requests, each within the model's context.
type conversation struct {
	agent        Agent
	loadOutputs  func(context.Context, *sessions.Message) error
	saveBriefing func(ctx context.Context, messageID string, b sessions.Briefing) error
	instructions instructions
	tools        []model.Tool
	window
	// withheldBefore counts, by a prompt's depth, the messages of the withheld
	// turns that come straight before it.
	withheldBefore map[int]int

	// knownTokens is the context's size as far as we know it. tokens is the size
	// that this turn keeps to, which is less if it has had to guess.
	knownTokens, tokens int
	// system is the system prompt, rendered for that size. briefing records what
	// it and the window's besidePrompt hold.
	system   string
	briefing sessions.Briefing
	// wholeAttachments forbids cutting those of the current prompt.
	wholeAttachments bool
	// outOfSteps forbids the model to call tools.
	outOfSteps bool
	// droppedTurns is set once turns are left out because they may have been refused.
	droppedTurns bool
	// Extras are images and the reasoning of earlier turns, which some models refuse.
	stripExtras bool // Requests leave them out.
	sentExtras  bool // The last request had some.
}

// read takes whole turns from a branch, newest first, until it has more than
// could be sent. It resumes the previous request's window if the context is
// still the same. It skips withheld turns, which would be refused again.
func (c *conversation) read(branch iter.Seq2[sessions.Message, error]) error {
	var (
		from, size           int
		bookmarked, skipping bool
	)
	c.withheldBefore = map[int]int{}
	for m, err := range branch {
		if err != nil {
			return err
		}
		if skipping || m.Withheld {
			skipping = m.Kind != sessions.Prompt
			c.withheldBefore[c.messages[len(c.messages)-1].Depth]++
			continue
		}
		if mark := m.Window; !bookmarked && mark.Tokens > 0 {
			bookmarked = true
			if m.Model == c.agent.Model && mark.Configured == c.agent.ContextTokens && mark.Tokens <= c.tokens {
				c.resize(mark.Tokens)
				from, c.wholeFrom = mark.From, mark.WholeFrom
			}
		}
		if m.Kind == sessions.Prompt {
			m.Text = escapeMarkers(m.Text)
		}
		c.messages = append(c.messages, m)
		size += abridgedLimits(c.room).size(&m)
		if m.Kind == sessions.Prompt && len(c.messages) > 1 && (m.Depth <= from || size > c.room) {
			break
		}
	}
	slices.Reverse(c.messages)
	c.knownTokens = c.tokens
	return nil
}

// bookmark is stored with each reply, for the next turn to resume from.
func (c *conversation) bookmark() sessions.Window {
	mark := sessions.Window{Configured: c.agent.ContextTokens, Tokens: c.knownTokens, WholeFrom: c.wholeFrom}
	// If this turn crowded out all others, the next may have room for them again.
	if c.promptIndex() > 0 || c.droppedTurns {
		mark.From = c.messages[0].Depth
	}
	return mark
}

func (c *conversation) add(step sessions.Message) { c.messages = append(c.messages, step) }

func (c *conversation) resize(tokens int) {
	c.tokens = tokens
	c.system, c.besidePrompt, c.briefing = c.instructions.render(tokens)
	free := max(tokens-c.overhead(), 0)
	c.room = free - outputReserve(c.agent, free)
}

// sent is the size of the request as it stands.
func (c *conversation) sent() int { return c.overhead() + c.size() }

// overhead is the size of all that a request holds besides the window.
func (c *conversation) overhead() int {
	size := tokensIn(len(c.system)+len(leftOutNotice)+len(fewerStepsNotice)+max(len(outOfStepsNotice), len(emptyReplyNotice))) + 2*frameTokens
	for _, t := range c.tools {
		size += 2*frameTokens + tokensIn(len(t.Name)+len(t.Description)+len(t.Schema))
	}
	return size
}

// shrink lowers the context's size after an overflow, and reports whether
// that makes the request any smaller.
func (c *conversation) shrink(limit, requested int) bool {
	// Without counts, the bytes of images are the likelier cause.
	if limit == 0 && c.abridgeOlderImages() {
		return true
	}
	sent := c.sent()
	c.resize(min(afterOverflow(sent, c.overhead(), limit, requested), c.tokens))
	c.fit()
	if c.sent() >= sent { // The notes are all that is left to give up.
		c.instructions.systemNotes, c.instructions.notes, c.besideEarlier = nil, nil, nil
		c.resize(c.tokens)
		c.fit()
	}
	return c.sent() < sent
}

// learn takes the size that worked after an overflow as the context's. A long
// prompt may have shown it to be larger than was guessed.
func (c *conversation) learn() int {
	c.knownTokens = min(c.knownTokens, max(c.tokens, c.sent()))
	return c.knownTokens
}

// dropExtras leaves the extras out of later requests, so that one picture or
// one stale signature does not end the session. It reports whether any were sent.
func (c *conversation) dropExtras() bool {
	c.stripExtras = true
	return c.sentExtras
}
