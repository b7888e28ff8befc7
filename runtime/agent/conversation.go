package agent

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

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

// suspectsHistory reports whether an error in unknown words may be about the
// earlier turns: their length, or something in them. If so, every later prompt
// would fail too. An error that may pass by itself has to come twice.
func (c *conversation) suspectsHistory(refusal *model.Error) bool {
	prompt := c.promptIndex()
	return refusal.Unexplained && prompt > 0 && (refusal.Fault == model.Rejected || c.messages[prompt-1].Failure != "")
}

// dropOlderTurns leaves out the older half of the earlier turns, of which there
// must be at least one. The bookmark of a reply then keeps them out.
func (c *conversation) dropOlderTurns() {
	var prompts []int
	for i, m := range c.messages {
		if m.Kind == sessions.Prompt {
			prompts = append(prompts, i)
		}
	}
	c.messages, c.droppedTurns = c.messages[prompts[len(prompts)/2]:], true
}

const (
	// Without context_tokens, start large: an overflow shows the real size.
	defaultContextTokens = 128_000
	defaultOutputTokens  = 8192
)

// contextSizes remembers the size that worked for each agent after an overflow.
type contextSizes struct {
	mu     sync.Mutex
	tokens map[contextKey]int
}

// A contextKey changes when the config gives an agent another context.
type contextKey struct {
	agent, model string
	configured   int
}

func (a Agent) contextKey() contextKey { return contextKey{a.ID, a.Model, a.ContextTokens} }

func (s *contextSizes) of(a Agent) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.tokens[a.contextKey()], a.ContextTokens, defaultContextTokens)
}

func (s *contextSizes) remember(a Agent, tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens == nil {
		s.tokens = make(map[contextKey]int)
	}
	s.tokens[a.contextKey()] = min(tokens, cmp.Or(s.tokens[a.contextKey()], tokens))
}

// overflows allows for the caution in our estimate of a request's size.
func (a Agent) overflows(tokens int) bool { return a.ContextTokens > 0 && tokens*2/3 > a.ContextTokens }

// outputReserve is the part of the free tokens that is kept for the reply.
func outputReserve(a Agent, free int) int {
	if a.MaxOutputTokens > 0 {
		return min(a.MaxOutputTokens, free*3/4)
	}
	return min(defaultOutputTokens, free/4)
}

// afterOverflow guesses the context's size, in our estimated tokens, from a
// request of that many which did not fit, and of which overhead cannot shrink.
// limit and requested are the provider's own counts, or zero.
func afterOverflow(sent, overhead, limit, requested int) int {
	if limit > 0 && requested > limit {
		return int(float64(sent) * float64(limit) / float64(requested))
	}
	return overhead + (sent-overhead)*2/3
}
