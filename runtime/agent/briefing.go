package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"openprogram.internal/sessions"
)

const recallCandidates = 16

// A memory gives a turn the owner's trusted notes. The zero value has none, and
// is for a caller who may not search them.
type memory struct{ store *sessions.View }

// recall returns the newest notes, and the ones that bear on a prompt.
func (m memory) recall(ctx context.Context, prompt string) (newest, related []sessions.Note, err error) {
	if m.store == nil {
		return nil, nil, nil
	}
	newest, err = m.store.Notes(ctx, sessions.NoteFilter{TrustedOnly: true, Limit: recallCandidates})
	if err != nil || len(newest) == 0 {
		return nil, nil, err
	}
	// The newest may be the best matches too.
	related, err = m.store.SearchNotes(ctx, prompt, sessions.NoteFilter{TrustedOnly: true, Limit: recallCandidates + len(newest)})
	return newest, related, err
}

// reload returns notes that were recalled before, less any that have been
// forgotten or superseded since, or that this project does not see.
func (m memory) reload(ctx context.Context, ids []string) (notes []sessions.Note, _ error) {
	if m.store == nil {
		return nil, nil
	}
	for _, id := range ids {
		note, err := m.store.Note(ctx, id)
		if errors.Is(err, sessions.ErrNotFound) || note.SupersededBy != "" {
			continue
		} else if err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, nil
}

func (l *loop) usable(tool string) bool {
	return l.settings.Gate.OffersBuiltin(l.prompt.Caller.Identity, tool)
}

// systemPrompt is the part that stands before the project and the notes.
func (l *loop) systemPrompt() string {
	shares := l.settings.describeShares(l.usable)
	switch {
	case l.prompt.Instructions != "":
		return strings.TrimSpace(l.agent.SystemPrompt+paragraph(l.prompt.Instructions)) + shares
	case l.usable("shared_diff"):
		return l.agent.systemPrompt() + shares + paragraph(reviewAdvice)
	}
	return l.agent.systemPrompt() + shares
}

// loadConversation reads the session's history, and decides what the model is
// told with this turn's prompt.
func (l *loop) loadConversation(ctx context.Context) (*conversation, error) {
	c := &conversation{agent: l.agent, loadOutputs: l.store.LoadOutputs, saveBriefing: l.stored.Brief, tools: l.tools(ctx)}
	c.instructions.system, c.wholeAttachments = l.systemPrompt(), l.prompt.WholeAttachments
	c.tokens = l.runner.contextSizes.of(l.agent)

	var notes memory
	if l.usable("memory_search") {
		notes.store = l.store
	}
	newest, related, err := notes.recall(ctx, l.prompt.Text)
	if err != nil {
		return nil, err
	}
	project := l.settings.describeProject(l.usable)
	if l.stored.Prompt().Depth == 1 {
		c.begin(l.stored.Prompt(), project, newest, related)
		return c, nil
	}

	first, err := l.stored.FirstBriefing(ctx)
	if err != nil {
		return nil, err
	}
	if project == "" { // What was said of a project is now out of reach.
		first.Project = ""
	}
	c.instructions.system += paragraph(first.Project)
	if c.instructions.systemNotes, err = notes.reload(ctx, first.SystemNotes); err != nil {
		return nil, err
	}
	c.resize(c.tokens)
	if err := c.read(l.store.Branch(ctx, l.sessionID)); err != nil {
		return nil, err
	}
	if err := c.repeatBriefings(ctx, notes); err != nil {
		return nil, err
	}
	c.addNews(first.Project, project, slices.Concat(related, newest))
	return c, nil
}

// begin starts a session's first turn, which settles its system prompt.
func (c *conversation) begin(prompt sessions.Message, project string, newest, related []sessions.Note) {
	prompt.Text = escapeMarkers(prompt.Text)
	c.messages, c.knownTokens = []sessions.Message{prompt}, c.tokens
	c.instructions.system += paragraph(project)
	c.instructions.systemNotes, c.instructions.notes = newest, related
	c.instructions.project = project
	c.resize(c.tokens)
}

// repeatBriefings puts beside each earlier prompt what was there when it was new.
func (c *conversation) repeatBriefings(ctx context.Context, notes memory) error {
	c.besideEarlier = map[int]string{}
	for _, m := range c.messages {
		recalled, err := notes.reload(ctx, m.Briefing.Notes)
		if err != nil {
			return err
		}
		if m.Depth > 1 && m.Briefing.Project != "" { // The first is in the system prompt.
			c.besideEarlier[m.Depth] = projectChange(m.Briefing.Project)
		}
		if fenced, _ := fenceNotes(recalled, noteBudget(c.tokens)); fenced != "" {
			c.besideEarlier[m.Depth] += fenced
		}
	}
	return nil
}

// addNews puts beside the current prompt what the request does not yet hold: a
// project that differs from the one last described, and notes.
func (c *conversation) addNews(described, project string, notes []sessions.Note) {
	if project == "" && len(notes) == 0 {
		return
	}
	c.fit() // What falls out of the window has to be said again.
	for _, m := range c.messages {
		notes = without(notes, m.Briefing.Notes)
		if m.Briefing.Project != "" {
			described = m.Briefing.Project
		}
	}
	if project != described {
		c.instructions.project, c.instructions.projectBeside = project, projectChange(project)
	}
	c.instructions.notes = notes
	c.resize(c.tokens)
}

// recordBriefing stores what goes with the current prompt, if that has changed.
func (c *conversation) recordBriefing(ctx context.Context) error {
	prompt := &c.messages[c.promptIndex()]
	stored, now := prompt.Briefing, c.briefing
	if prompt.Depth > 1 {
		now.SystemNotes = nil
	}
	if now.Project == stored.Project && slices.Equal(now.SystemNotes, stored.SystemNotes) && slices.Equal(now.Notes, stored.Notes) {
		return nil
	}
	now.Notice = stored.Notice
	prompt.Briefing = now
	return c.saveBriefing(ctx, prompt.ID, now)
}

// addNotice has the user say one more thing, in this request and in all later ones.
func (c *conversation) addNotice(ctx context.Context, notice string) error {
	last := &c.messages[len(c.messages)-1]
	last.Briefing.Notice = notice
	return c.saveBriefing(ctx, last.ID, last.Briefing)
}

func paragraph(text string) string {
	if text == "" {
		return ""
	}
	return "\n\n" + text
}
