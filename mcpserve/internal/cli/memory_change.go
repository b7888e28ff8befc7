package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/notefile"
	"openprogram.internal/mcptoken"
	"openprogram.internal/runtime/escape"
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
func (p *program) withAuthor(run func(context.Context, author, []string) error) action {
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
		v := ownerView{view, a.Store, auditLog(a.Dir)}
		return errors.Join(run(ctx, author{v, owner.Speaker().ID, a.Secrets()}, args), v.audit.Close())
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
		for _, older := range v.olderNotes(ctx, note) {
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

// olderNotes returns the older notes of a note's chain, nearest first, as its own
// project sees them. It ends early at one that cannot be read.
func (v ownerView) olderNotes(ctx context.Context, note sessions.Note) (chain []sessions.Note) {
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

func (p *program) editNote(ctx context.Context, a author, args []string) error {
	old, err := a.Note(ctx, args[0])
	if err != nil {
		return noteError(args[0], err)
	} else if old.SupersededBy != "" {
		return fmt.Errorf("%s is superseded by %s; edit that one", old.ID, old.SupersededBy)
	}
	// The result is trusted, so nothing in it may pass the owner unseen.
	shown := strings.TrimRight(escape.Terminal(old.Text), "\n")
	draft, err := writeDraft(old.ID, shown+"\n")
	if err != nil {
		return err
	}
	text, err := p.runEditor(draft, a.secrets)
	switch {
	case err != nil:
		return draftKept(draft, err)
	case text == shown || strings.TrimSpace(text) == "":
		fmt.Fprintf(p.stderr, "%s is unchanged.\n", old.ID)
		return os.Remove(draft)
	}
	return p.saveDraft(ctx, a, draft, old, text)
}

func (p *program) saveDraft(ctx context.Context, a author, draft string, old sessions.Note, text string) error {
	note := sessions.Note{Text: text, Trusted: true, Supersedes: old.ID}
	for _, tag := range old.Tags {
		note.Tags = append(note.Tags, escape.Terminal(tag))
	}
	// A Ctrl-C during the edit was meant for the editor.
	note, err := a.store.For(old.Project).AddNote(context.WithoutCancel(ctx), a.sign(note))
	if err != nil {
		return draftKept(draft, noteError(old.ID, err))
	}
	p.println(note.ID)
	return errors.Join(a.record("edited", old.ID), a.record("added", note.ID), os.Remove(draft))
}

func draftKept(draft string, err error) error {
	return fmt.Errorf("%w\nNothing was stored; the text is in %s", err, draft)
}

// writeDraft makes a file that only the owner can read, and returns its name.
func writeDraft(id, text string) (string, error) {
	file, err := os.CreateTemp("", id+"-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}

// runEditor returns what the owner leaves in the file. The editor's command may
// have arguments, as in "code --wait".
func (p *program) runEditor(name string, secrets redact.Secrets) (string, error) {
	editor := cmp.Or(os.Getenv("EDITOR"), os.Getenv("VISUAL"), "vi")
	cmd := exec.Command("/bin/sh", "-c", editor+` "$1"`, "sh", name)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.stdin, p.stderr, p.stderr // Our stdout is for the new id.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, mcptoken.EnvVar+"=") || secrets.In(variable)
	})
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("the editor %q failed: %w; $EDITOR names the one to use", editor, err)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readNoteText(file)
}

// maxImport bounds a file, which is held in memory.
const maxImport = 256 << 20

// importNotes reads every file first, so that a mistake in one imports nothing.
func (p *program) importNotes(ctx context.Context, a author, files []string, untrusted bool) error {
	parsed := make([][]sessions.Note, len(files))
	for i, name := range files {
		data, err := interruptible(ctx, func() ([]byte, error) { return p.readImport(name) })
		if err == nil {
			parsed[i], err = notefile.Parse(name, data)
		}
		if err != nil {
			return fmt.Errorf("%w; nothing was imported", err)
		}
	}
	for i, notes := range parsed {
		for j, note := range notes {
			note.Project, note.Trusted = cmp.Or(a.Project(), note.Project), note.Trusted && !untrusted
			// Only an export has times, and its notes keep the trust that the owner gave them.
			if note.Trusted && note.CreatedAt.IsZero() && escape.HasHidden(note.Text) {
				note.Trusted = false
				fmt.Fprintf(p.stderr, "%s: \"%s\" has invisible characters, so it is not trusted; `mcp-serve memory pending` shows it.\n", escape.Terminal(files[i]), escape.Terminal(excerpt(note.Text)))
			}
			notes[j] = a.sign(note)
		}
		added, err := a.store.ImportNotes(ctx, notes)
		if err := errors.Join(err, a.record("imported", added...)); err != nil {
			return fmt.Errorf("%s: %w; it stopped after %d notes, and importing again adds the rest", files[i], err, len(added))
		}
		p.println(fmt.Sprintf("%s: %d added, %d already there%s.", files[i], len(added), len(notes)-len(added), destination(notes)))
	}
	return nil
}

// destination names the notes' project, if they have one in common.
func destination(notes []sessions.Note) string {
	if len(notes) == 0 || slices.ContainsFunc(notes, func(n sessions.Note) bool { return n.Project != notes[0].Project }) {
		return ""
	}
	return " (" + projectLabel(notes[0].Project) + ")"
}

func (p *program) readImport(name string) ([]byte, error) {
	file := p.stdin
	if name != "-" {
		path, err := absolute(name)
		if err != nil {
			return nil, err
		}
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxImport+1))
	if len(data) > maxImport {
		return nil, fmt.Errorf("%s is past the limit of 256 MiB; split it", name)
	}
	return data, err
}
