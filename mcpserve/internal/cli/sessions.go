package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const exampleSession = "mcp_5f0c9a7e31d84b62a0c47e19d3b8f264"

func (p *program) sessionsCommand() command {
	var (
		listLimit, searchLimit int
		format                 string
	)
	return command{
		usage:   "mcp-serve sessions COMMAND",
		summary: "See and manage the stored sessions.",
		example: "mcp-serve sessions list",
		sub: []command{{
			usage:   "mcp-serve sessions list",
			summary: "List the sessions, newest first.\nWith --project, list only what a caller in that project sees.",
			example: "mcp-serve sessions list --limit 10",
			listing: true,
			flags:   limitFlag(&listLimit, 0),
			run: p.withView(func(ctx context.Context, view ownerView, _ []string) error {
				found, err := view.Sessions(ctx, listLimit)
				if err != nil {
					return err
				}
				rows := rowsOf(found, newSessionRow)
				for i := range rows {
					// A session that has just been deleted is shown with no state.
					if rows[i].State, err = view.State(ctx, rows[i].ID); err != nil && !errors.Is(err, sessions.ErrNotFound) {
						return err
					}
				}
				return listByProject(p, "ID\tUPDATED\tSTATE\tAGENT\tTITLE", rows)
			}),
		}, {
			usage:   "mcp-serve sessions show ID",
			summary: "Show a session with its tool steps and token usage.",
			example: "mcp-serve sessions show " + exampleSession,
			listing: true,
			run: p.withView(func(ctx context.Context, view ownerView, args []string) error {
				return p.printTranscript(ctx, view, args[0], transcript.plain)
			}),
		}, {
			usage:   "mcp-serve sessions search QUERY...",
			summary: "Search the prompts and answers.",
			example: "mcp-serve sessions search retry policy",
			listing: true,
			flags:   limitFlag(&searchLimit, 20),
			run: p.withView(func(ctx context.Context, view ownerView, args []string) error {
				hits, err := view.SearchSessions(ctx, strings.Join(args, " "), searchLimit)
				if err != nil {
					return err
				}
				rows := make([]hitRow, len(hits))
				for i, h := range hits {
					session, err := view.Session(ctx, h.SessionID)
					if err != nil && !errors.Is(err, sessions.ErrNotFound) {
						return err
					}
					rows[i] = hitRow{h.SessionID, h.Title, h.MessageID, h.Snippet, inProject{session.Project}}
				}
				return listByProject(p, "SESSION\tMESSAGE\tTEXT", rows)
			}),
		}, {
			usage:   "mcp-serve sessions export ID",
			summary: "Write a whole session to stdout, as Markdown or JSON.",
			example: "mcp-serve sessions export " + exampleSession + " > review.md",
			listing: true,
			flags: func(fs *flag.FlagSet) {
				fs.StringVar(&format, "format", "markdown", "write `FORMAT`: markdown or json")
			},
			run: p.withView(func(ctx context.Context, view ownerView, args []string) error {
				if format != "markdown" && format != "md" && format != "json" {
					return usageError("--format must be markdown or json")
				}
				p.json = p.json || format == "json"
				return p.printTranscript(ctx, view, args[0], transcript.markdown)
			}),
		}, {
			usage:   "mcp-serve sessions rewind ID MESSAGE",
			summary: "Move a session's head to a message, so that the next prompt branches from it.\nNothing is deleted. `sessions show` gives the messages' ids.",
			example: "mcp-serve sessions rewind " + exampleSession + " msg_12",
			run:     p.withView(p.rewindSession),
		}, {
			usage:   "mcp-serve sessions delete ID...",
			summary: "Delete sessions for good, from search too.",
			example: "mcp-serve sessions delete " + exampleSession,
			run: p.withView(func(ctx context.Context, view ownerView, ids []string) error {
				err := p.forEach(ids, "Deleted", func(id string) error {
					if _, err := view.Session(ctx, id); err != nil {
						return sessionError(id, err)
					}
					return sessionError(id, view.store.DeleteSession(ctx, id))
				})
				if err != nil && ctx.Err() != nil {
					fmt.Fprintln(p.stderr, "A session may be only partly deleted. Run the command again to finish.")
				}
				return errors.Join(err, checkErased(view.store))
			}),
		}},
	}
}

// forEach calls do for each id, and prints done for those that succeed. It goes
// on past a failure, and returns all the errors.
func (p *program) forEach(ids []string, done string, do func(id string) error) (failures error) {
	for _, id := range ids {
		if err := do(id); err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		p.println(done + " " + id + ".")
	}
	return failures
}

func (p *program) rewindSession(ctx context.Context, view ownerView, args []string) error {
	id, message := args[0], args[1]
	var head string
	for m, err := range view.Branch(ctx, id) {
		if err != nil {
			return sessionError(id, err)
		}
		head = m.ID
		break
	}
	err := view.store.Rewind(ctx, id, message)
	if errors.Is(err, sessions.ErrNotFound) {
		return fmt.Errorf("session %s has no message %s; `mcp-serve sessions show %[1]s` lists them", id, message)
	}
	if err != nil && ctx.Err() != nil {
		fmt.Fprintf(p.stderr, "The head may have moved part of the way. To undo: mcp-serve sessions rewind %s %s\n", id, head)
	}
	if err != nil {
		return sessionError(id, err)
	}
	p.println(fmt.Sprintf("The next prompt continues from %s. To undo: mcp-serve sessions rewind %s %s", message, id, head))
	return nil
}

func sessionError(id string, err error) error {
	switch {
	case errors.Is(err, sessions.ErrNotFound):
		return fmt.Errorf("session %s not found; `mcp-serve sessions list` lists them", id)
	case errors.Is(err, sessions.ErrBusy):
		return fmt.Errorf("session %s is busy with a turn; try again when that ends", id)
	}
	return err
}

type sessionRow struct {
	ID        string         `json:"id"`
	Title     string         `json:"title"`
	Agent     string         `json:"agent"`
	Source    string         `json:"source"`
	CreatedAt tool.Timestamp `json:"created_at"`
	UpdatedAt tool.Timestamp `json:"updated_at"`
	State     sessions.State `json:"state,omitempty"`
	inProject
}

func newSessionRow(s sessions.Session) sessionRow {
	return sessionRow{
		ID: s.ID, Title: s.Title, Agent: s.Agent, Source: s.Source, inProject: inProject{s.Project},
		CreatedAt: tool.Timestamp(s.CreatedAt), UpdatedAt: tool.Timestamp(s.UpdatedAt),
	}
}

func (r sessionRow) cells() []string {
	return []string{r.ID, when(time.Time(r.UpdatedAt)), cmp.Or(string(r.State), "-"), r.Agent, r.Title}
}

type hitRow struct {
	SessionID string `json:"session_id"`
	Title     string `json:"title"`
	MessageID string `json:"message_id"`
	Snippet   string `json:"snippet"`
	inProject
}

func (r hitRow) cells() []string {
	return []string{r.SessionID, r.MessageID, strings.Join(strings.Fields(r.Snippet), " ")}
}
