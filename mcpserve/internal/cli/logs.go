package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"syscall"
	"time"

	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/serverlog"
	"openprogram.internal/runtime/escape"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/sessions"
)

const followInterval = 200 * time.Millisecond

func (p *program) logsCommand() command {
	var (
		since  time.Time
		follow bool
	)
	return command{
		usage:   "mcp-serve logs",
		summary: "Show what servers wrote to stderr, such as a provider's error, oldest first.",
		example: "mcp-serve logs --since 1h --follow",
		flags: func(fs *flag.FlagSet) {
			sinceFlag(fs, &since)
			fs.BoolVar(&follow, "follow", false, "go on to show new lines, until Ctrl-C")
		},
		run: func(ctx context.Context, _ []string) error {
			err := p.showLog(ctx, since, follow)
			if errors.Is(err, syscall.EPIPE) || follow && errors.Is(err, context.Canceled) {
				return nil // The owner has seen enough.
			}
			return err
		},
	}
}

func (p *program) showLog(ctx context.Context, since time.Time, follow bool) error {
	o, err := p.installed()
	if err != nil {
		return err
	}
	log := serverlog.Reader{Dir: string(o.Dir)}
	defer log.Close()
	found := false
	show := func(line serverlog.Line) error {
		switch {
		case line.Time.Before(since):
			return ctx.Err()
		case line.Time.IsZero():
			p.println(line.Text)
		default:
			p.println(when(line.Time) + " " + line.Text)
		}
		found = true
		return cmp.Or(p.stdout.err, ctx.Err())
	}
	for {
		if err := log.ReadNew(show); err != nil {
			return err
		}
		if !follow {
			break
		}
		select {
		case <-time.After(followInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !found {
		fmt.Fprintln(p.stderr, "Nothing found.")
	}
	return nil
}

func (p *program) auditCommand() command {
	var (
		since time.Time
		event audit.Event
	)
	return command{
		usage:   "mcp-serve audit",
		summary: "Show the audit log, oldest first.",
		example: "mcp-serve audit --since 2h --event mcp.tool.denied",
		listing: true,
		flags: func(fs *flag.FlagSet) {
			sinceFlag(fs, &since)
			fs.Func("event", "show only the event `E`", func(value string) (err error) {
				event, err = parseEvent(value)
				return err
			})
		},
		run: func(ctx context.Context, _ []string) error {
			o, err := p.installed()
			if err != nil {
				return err
			}
			store, log := sessions.New(string(o.Dir)), auditLog(o.Dir)
			if err := errors.Join(ledger.AuditKilledTurns(ctx, store, log), store.Close(), log.Close()); err != nil {
				fmt.Fprintln(p.stderr, "Warning: the turns of killed servers may be missing:", escape.Terminal(err.Error()))
			}
			var rows []auditRow
			for entry, err := range audit.Read(string(o.Dir), since) {
				switch {
				case ctx.Err() != nil:
					return ctx.Err()
				case err != nil:
					fmt.Fprintln(p.stderr, "Warning:", escape.Terminal(err.Error()))
				case event == "" || entry.Event == event:
					rows = append(rows, auditRow{entry})
				}
			}
			return list(p, "TIME\tEVENT\tCLIENT\tREQUEST\tDETAIL", rows)
		},
	}
}

// parseEvent accepts an event's full name, or an ending that only one event
// has, such as "denied".
func parseEvent(value string) (audit.Event, error) {
	var (
		names   []string
		matches []audit.Event
	)
	for _, event := range audit.Events() {
		names = append(names, string(event))
		if strings.HasSuffix("."+string(event), "."+value) {
			matches = append(matches, event)
		}
	}
	if len(matches) != 1 {
		return "", errors.New("want one of " + strings.Join(names, ", "))
	}
	return matches[0], nil
}

type auditRow struct{ audit.Entry }

func (r auditRow) cells() []string {
	detail := strings.Fields(r.Tool + " " + r.Reason + " " + r.SessionID + " " + r.NoteID)
	if r.Event == audit.TurnFinished || r.Event == audit.TurnStopped {
		detail = append(detail, usage{r.InputTokens, r.CachedTokens, r.OutputTokens}.String())
	}
	return []string{when(r.Time), string(r.Event), r.ClientID, r.RequestID, strings.Join(detail, " ")}
}
