package cli

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"openprogram.internal/runtime/escape"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func (p *program) memoryCommand() command {
	var (
		all               = sessions.NoteFilter{WithSuperseded: true}
		matching          sessions.NoteFilter
		tags              []string
		untrusted, global bool
	)
	return command{
		usage:   "mcp-serve memory COMMAND",
		summary: "See and manage the notes that all hosts share.",
		example: "mcp-serve memory list",
		sub: []command{{
			usage:   "mcp-serve memory list",
			summary: "List the notes, newest first. --json has their whole text.\nWith --project, list only what a caller in that project sees.",
			example: "mcp-serve memory list --limit 10",
			listing: true,
			flags:   limitFlag(&all.Limit, 0),
			run: p.withView(func(ctx context.Context, view ownerView, _ []string) error {
				return p.listNotes(view.Notes(ctx, all))
			}),
		}, {
			usage:   "mcp-serve memory add TEXT...",
			summary: "Add a trusted note, and print its id. A TEXT of - reads stdin.\nThe note is global, unless --project is given.",
			example: "mcp-serve memory add --tag style 'We wrap errors with %w.'",
			flags: func(fs *flag.FlagSet) {
				fs.Func("tag", "file it under `TAG`; may be repeated", appendTo(&tags))
			},
			run: p.withAuthor(func(ctx context.Context, a author, args []string) error { return p.addNote(ctx, a, args, tags) }),
		}, {
			usage:   "mcp-serve memory search QUERY...",
			summary: "Search the notes, best match first.",
			example: "mcp-serve memory search error handling",
			listing: true,
			flags:   limitFlag(&matching.Limit, 20),
			run: p.withView(func(ctx context.Context, view ownerView, args []string) error {
				return p.listNotes(view.SearchNotes(ctx, strings.Join(args, " "), matching))
			}),
		}, {
			usage:   "mcp-serve memory pending",
			summary: "Show each untrusted note whole.\nAt a terminal, ask whether to promote, forget or skip it.",
			example: "mcp-serve memory pending",
			listing: true,
			run:     p.withView(p.showPending),
		}, {
			usage:   "mcp-serve memory promote ID...",
			summary: "Trust notes, so that agents recall them unasked.",
			example: "mcp-serve memory promote note_7",
			run:     p.withView(p.promoteNotes),
		}, {
			usage:   "mcp-serve memory edit ID",
			summary: "Correct a note in $EDITOR, and print the id of the trusted note that supersedes it.",
			example: "mcp-serve memory edit note_7",
			run:     p.withAuthor(p.editNote),
		}, {
			usage:   "mcp-serve memory move ID...",
			summary: "Move notes to the project that --project names, or make them global.",
			example: "mcp-serve memory move note_7 note_9 --project ~/src/app",
			flags:   func(fs *flag.FlagSet) { fs.BoolVar(&global, "global", false, "let every project see them") },
			run: func(ctx context.Context, ids []string) error {
				if global == (p.project != nil) {
					return usageError("give either --project DIR or --global")
				}
				return p.withAuthor(p.moveNotes)(ctx, ids)
			},
		}, {
			usage:   "mcp-serve memory forget ID...",
			summary: "Delete notes for good, from search too.",
			example: "mcp-serve memory forget note_7 note_9",
			run:     p.withView(p.forgetNotes),
		}, {
			usage:   "mcp-serve memory import FILE...",
			summary: "Add the notes in Markdown, in server-memory's JSON Lines, or in an export.\nImporting twice adds nothing. A FILE of - is stdin.",
			example: "mcp-serve memory import CLAUDE.md --project .",
			flags: func(fs *flag.FlagSet) {
				fs.BoolVar(&untrusted, "untrusted", false, "leave them to be promoted, as a caller's notes are")
			},
			run: p.withAuthor(func(ctx context.Context, a author, files []string) error {
				return p.importNotes(ctx, a, files, untrusted)
			}),
		}, {
			usage:   "mcp-serve memory export",
			summary: "Write the notes to stdout as JSON Lines, oldest first.",
			example: "mcp-serve memory export > notes.jsonl",
			run:     p.withView(p.exportNotes),
		}},
	}
}

func noteError(id string, err error) error {
	if errors.Is(err, sessions.ErrNotFound) {
		return fmt.Errorf("note %s not found; `mcp-serve memory list` lists them", id)
	}
	return err
}

func (p *program) listNotes(notes []sessions.Note, err error) error {
	if err != nil {
		return err
	}
	return listByProject(p, "ID\tADDED\tTRUSTED\tBY\tTAGS\tTEXT", rowsOf(notes, newNoteRow))
}

// A noteRow is a note in a listing, and in an export.
type noteRow struct {
	ID           string         `json:"id"`
	Text         string         `json:"text"`
	Tags         []string       `json:"tags"`
	SpeakerID    string         `json:"speaker_id"`
	Trusted      bool           `json:"trusted"`
	CreatedAt    tool.Timestamp `json:"created_at"`
	Supersedes   string         `json:"supersedes,omitempty"`
	SupersededBy string         `json:"superseded_by,omitempty"`
	inProject
}

func newNoteRow(n sessions.Note) noteRow {
	return noteRow{
		ID: n.ID, Text: n.Text, Tags: append([]string{}, n.Tags...), SpeakerID: n.SpeakerID, Trusted: n.Trusted,
		CreatedAt: tool.Timestamp(n.CreatedAt), Supersedes: n.Supersedes, SupersededBy: n.SupersededBy, inProject: inProject{n.Project},
	}
}

func (r noteRow) cells() []string {
	id := r.ID
	if r.SupersededBy != "" {
		id += " (superseded by " + r.SupersededBy + ")"
	}
	by, _, _ := strings.Cut(r.SpeakerID, "/install/")
	return []string{id, when(time.Time(r.CreatedAt)), yesNo(r.Trusted), by, excerpt(strings.Join(r.Tags, ",")), excerpt(r.Text)}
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

func (p *program) showPending(ctx context.Context, v ownerView, _ []string) error {
	notes, err := v.Notes(ctx, sessions.NoteFilter{})
	notes = slices.DeleteFunc(notes, func(n sessions.Note) bool { return n.Trusted })
	slices.Reverse(notes)
	if err != nil || p.json || len(notes) == 0 {
		return p.listNotes(notes, err)
	}
	asking, answers := isTerminal(p.stdin), bufio.NewReader(p.stdin)
	for _, note := range notes {
		shown := escape.Terminal(describePending(note, v.olderNotes(ctx, note)))
		fmt.Fprintln(p.stdout, shown)
		if !asking {
			continue
		}
		if !isTerminal(p.stdout.w) { // Nobody is asked about a note that they cannot see.
			fmt.Fprintln(p.stderr, shown)
		}
		if err := p.askAbout(ctx, v, note.ID, answers); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// describePending says all that promoting the note would do. It marks each line
// of a note's text, so that none can pass for ours.
func describePending(note sessions.Note, chain []sessions.Note) string {
	quote := func(text string) string { return "  | " + strings.ReplaceAll(text, "\n", "\n  | ") + "\n" }
	var out strings.Builder
	fmt.Fprintf(&out, "%s, %s, by %q, %s\n", note.ID, when(note.CreatedAt), note.SpeakerID, projectLabel(note.Project))
	if len(note.Tags) > 0 {
		fmt.Fprintf(&out, "Tags: %q\n", note.Tags)
	}
	out.WriteString(quote(note.Text))
	for _, older := range chain {
		if older.SupersededBy == "" {
			fmt.Fprintf(&out, "Promoting it supersedes %s:\n%s", older.ID, quote(older.Text))
		}
	}
	return out.String()
}

// askAbout asks until it has an answer, and acts on it. It returns [io.EOF] when the
// owner has had enough.
func (p *program) askAbout(ctx context.Context, v ownerView, id string, answers *bufio.Reader) error {
	for {
		fmt.Fprintf(p.stderr, "%s: [p]romote, [f]orget, [S]kip or [q]uit? ", id)
		answer, err := interruptible(ctx, func() (string, error) { return answers.ReadString('\n') })
		if err != nil {
			fmt.Fprintln(p.stderr) // No Enter has ended the line.
			return err
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "p", "promote":
			return p.promoteNotes(ctx, v, []string{id})
		case "f", "forget":
			return p.forgetNotes(ctx, v, []string{id})
		case "s", "skip", "":
			return nil
		case "q", "quit":
			return io.EOF
		}
	}
}
