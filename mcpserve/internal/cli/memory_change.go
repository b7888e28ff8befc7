package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/notefile"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/sessions"
)

// maxNoteInput is enough for the longest note in any encoding.
const maxNoteInput = 1 << 20

// An author is the owner, about to put notes into the project that --project
// names, or else among the global ones.
type author struct {
	ownerView
	speakerID string
	secrets   redact.Secrets
}

// withAuthor loads the config, since it says what the projects and the secrets are.
func (p *program) withAuthor(run func(context.Context, author, []string) error) func(context.Context, []string) error {
	return p.withApp(func(ctx context.Context, a *app.App, args []string) error {
		owner, err := authority.LocalOwner(a.Principal, false)
		if err != nil {
			return err
		}
		view := a.Store.All()
		if p.project != nil {
			project, err := p.chosenProject(a.Snapshot())
			if err != nil {
				return err
			}
			view = a.Store.For(project)
		}
		return p.runInView(a.Store, view, func(v ownerView) error { return run(ctx, author{v, owner.Speaker().ID, a.Secrets()}, args) })
	})
}

// sign returns the note as it may be stored: with a speaker, and with no secret.
func (a author) sign(note sessions.Note) sessions.Note {
	note.Text, note.SpeakerID = a.secrets.Hide(note.Text), a.secrets.Hide(cmp.Or(note.SpeakerID, a.speakerID))
	tags := make([]string, len(note.Tags))
	for i, tag := range note.Tags {
		tags[i] = a.secrets.Hide(tag)
	}
	note.Tags = tags
	return note
}

// record audits a change that has been made to notes.
func (v ownerView) record(change string, ids ...string) error {
	for _, id := range ids {
		if err := v.audit.Write(audit.Entry{Event: audit.MemoryChanged, ClientID: string(authority.Owner), Reason: change, NoteID: id}); err != nil {
			return fmt.Errorf("%s was %s, but that is not on record: %w", id, change, err)
		}
	}
	return nil
}

func (p *program) addNote(ctx context.Context, a author, words, tags []string) error {
	text := strings.Join(words, " ")
	if text == "-" {
		piped, err := interruptible(ctx, func() (string, error) { return readNoteText(p.stdin) })
		if err != nil {
			return fmt.Errorf("read stdin: %w", err)
		}
		text = piped
	}
	if strings.TrimSpace(text) == "" {
		return usageError("TEXT is blank")
	}
	note, err := a.AddNote(ctx, a.sign(sessions.Note{Text: text, Tags: tags, Trusted: true}))
	if err != nil {
		return err
	}
	p.println(note.ID)
	return a.record("added", note.ID)
}

// readNoteText returns one note's text, without the line breaks at its end.
func readNoteText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxNoteInput))
	if err != nil {
		return "", err
	} else if len(data) == maxNoteInput {
		return "", sessions.ErrTooLarge
	}
	text, err := notefile.Text(data)
	return strings.TrimRight(text, "\n"), err
}

func (p *program) promoteNotes(ctx context.Context, v ownerView, ids []string) error {
	return p.forEach(ids, "Promoted", func(id string) error {
		if err := v.PromoteNote(ctx, id); err != nil {
			return noteError(id, err)
		}
		return v.record("promoted", id)
	})
}

func (p *program) moveNotes(ctx context.Context, a author, ids []string) error {
	return p.forEach(ids, "Moved", func(id string) error {
		if err := a.store.MoveNote(ctx, id, a.Project()); err != nil {
			return noteError(id, err)
		}
		return a.record("moved", id)
	})
}

func (p *program) forgetNotes(ctx context.Context, v ownerView, ids []string) error {
	var displaced []sessions.Note
	err := p.forEach(ids, "Forgot", func(id string) error {
		note, err := v.Note(ctx, id)
		if err != nil {
			return noteError(id, err)
		}
		for _, older := range v.behind(ctx, note) {
			if older.SupersededBy == id {
				displaced = append(displaced, older)
			}
		}
		if err := v.ForgetNote(ctx, id); err != nil {
			return noteError(id, err)
		}
		return v.record("forgotten", id)
	})
	for _, older := range displaced {
		if now, err := v.Note(ctx, older.ID); err == nil && now.SupersededBy == "" {
			fmt.Fprintf(p.stderr, "%s is no longer superseded; `mcp-serve memory forget %[1]s` deletes it too.\n", older.ID)
		}
	}
	return errors.Join(err, checkErased(v.store))
}

// behind returns the older notes of a note's chain, nearest first, as its own
// project sees them. It ends early at one that cannot be read.
func (v ownerView) behind(ctx context.Context, note sessions.Note) (chain []sessions.Note) {
	view := v.store.All()
	if note.Project != "" {
		view = v.store.For(note.Project)
	}
	for id := note.Supersedes; id != ""; {
		older, err := view.Note(ctx, id)
		if err != nil {
			break
		}
		chain, id = append(chain, older), older.Supersedes
	}
	return chain
}
