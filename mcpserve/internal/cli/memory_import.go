package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"openprogram.internal/mcpserve/internal/notefile"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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
			if note.Trusted && note.CreatedAt.IsZero() && hasHidden(note.Text) {
				note.Trusted = false
				fmt.Fprintf(p.stderr, "%s: \"%s\" has invisible characters, so it is not trusted; `mcp-serve memory pending` shows it.\n", escape(files[i]), escape(excerpt(note.Text)))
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

func (p *program) exportNotes(ctx context.Context, v ownerView, _ []string) error {
	notes, err := v.Notes(ctx, sessions.NoteFilter{WithSuperseded: true})
	if err != nil {
		return err
	}
	for _, note := range slices.Backward(notes) {
		line, err := tool.Marshal(newNoteRow(note))
		if err != nil {
			return err
		}
		p.println(string(line))
	}
	return nil
}
