package cli

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/hosts"
	"openprogram.internal/mcpserve/internal/suggest"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/review/format"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

type reviewFlags struct {
	review.Request
	staged, branch, again bool
	format, failOn        string
}

func (p *program) reviewCommand() command {
	var f reviewFlags
	return command{
		usage: "mcp-serve review [PATH...]",
		summary: "Have agents review what is uncommitted or, if nothing is, the branch.\n" +
			"It exits 3 if an open finding reaches --fail-on, and otherwise 1 if the review is incomplete.",
		example: "mcp-serve review\nmcp-serve review --branch --agent main --agent critic src/\nmcp-serve review --again",
		flags: func(fs *flag.FlagSet) {
			fs.BoolVar(&f.branch, "branch", false, "review all since the branch left the default one, or on that, all that is not pushed")
			fs.Func("commit", "review only the commit `REV`", setTo(&f.Commit))
			fs.Func("base", "review all since the branch left `REV`, or a range such as A..B", setTo(&f.Base))
			fs.BoolVar(&f.staged, "staged", false, "review only what is staged")
			fs.Func("exclude", "skip the files that `GLOB` matches, as in .gitignore; may be repeated", func(glob string) error {
				f.Exclude = append(f.Exclude, glob)
				return review.CheckExclusion(glob)
			})
			fs.Func("agent", "ask the agent `NAME` (default main); may be repeated", appendTo(&f.Agents))
			fs.Func("focus", "say in `TEXT` what the change is meant to do, and what to look at", setTo(&f.Focus))
			fs.BoolVar(&f.again, "again", false, "run a further round of the last review here, on what has changed since")
			fs.Func("format", "print `FORMAT`: text (the default), json or sarif", setOneOf(&f.format, "text", "json", "sarif"))
			fs.Func("fail-on", "exit 3 if an open finding is at least of `SEVERITY`: high, medium or low", setOneOf(&f.failOn, "high", "medium", "low"))
		},
		run: func(ctx context.Context, paths []string) error {
			o, err := p.installed()
			if err != nil {
				return err
			}
			// We are the host here, and we wait for the whole result. That says what
			// failed, and `mcp-serve logs` has the log.
			o.HostName, o.Habits, o.Stderr, o.KeepLog = "", hosts.Habits{}, io.Discard, true
			o.GitIndex, f.Paths = os.Getenv("GIT_INDEX_FILE"), paths // `git commit -a` gives its hooks an index of its own.
			return openApp(o, func(a *app.App) error { return p.review(ctx, a, f) })
		},
		sub: []command{{
			usage:   "mcp-serve review dismiss ID REASON...",
			summary: "Dismiss a finding in every review of its project, until the quoted code changes.",
			example: "mcp-serve review dismiss finding_7 'The caller holds the lock.'",
			run: p.withApp(func(ctx context.Context, a *app.App, args []string) error {
				return p.dismiss(ctx, a, args[0], strings.TrimSpace(strings.Join(args[1:], " ")))
			}),
		}, {
			usage:   "mcp-serve review restore ID",
			summary: "Withdraw your dismissal of a finding, from the next round on.",
			example: "mcp-serve review restore finding_7",
			run:     p.withApp(func(ctx context.Context, a *app.App, args []string) error { return p.restore(ctx, a, args[0]) }),
		}},
	}
}

func setOneOf(target *string, choices ...string) func(string) error {
	return func(value string) error {
		if *target = strings.ToLower(value); !slices.Contains(choices, *target) {
			return errors.New("want one of " + strings.Join(choices, ", "))
		}
		return nil
	}
}

func (p *program) review(ctx context.Context, a *app.App, f reviewFlags) error {
	here, _ := filepath.EvalSymlinks(a.HostDir) // If that fails there is no project, which is reported.
	req, err := f.request(ctx, a, here)
	if err != nil {
		return err
	}
	result, err := p.runRound(ctx, a, req)
	if err != nil {
		return f.explain(err, here)
	}
	switch f.format {
	case "json":
		err = p.printJSON(format.JSON(result))
	case "sarif":
		err = p.printJSON(format.SARIF(result, p.version))
	default:
		fmt.Fprint(p.stdout, format.Text(result, terminalOf(p.stdout.w, here)))
	}
	switch {
	case err != nil:
		return err
	case f.failOn != "" && result.Reaches(sessions.Severity(f.failOn)):
		return errFindings
	case result.Verdict == review.Incomplete:
		return errReported
	}
	return nil
}

func terminalOf(stdout *os.File, dir string) format.Terminal {
	width, _, _ := term.GetSize(int(stdout.Fd())) // What is no terminal has no width.
	return format.Terminal{Dir: dir, Width: width, Colour: supportsANSI(stdout) && os.Getenv("NO_COLOR") == ""}
}

// request checks what the tool could only refuse in a host's terms.
func (f reviewFlags) request(ctx context.Context, a *app.App, here string) (review.Request, error) {
	req, s := f.Request, a.Snapshot()
	if s.Project == nil {
		return req, fmt.Errorf("%q is in no approved project; approve the folder that holds it with `mcp-serve init --projects DIR`", a.HostDir)
	}
	if !s.Offers("review") || !s.Offers("shared_diff") {
		return req, errors.New("this needs the built-in tools review and shared_diff; `mcp-serve expose --builtins` adds them, and `mcp-serve tools` shows what is in the way")
	}
	for _, id := range req.Agents {
		if err := checkAgent(s, id); err != nil {
			return req, err
		}
	}
	if f.staged {
		req.Staged = &f.staged
	}
	if f.branch {
		req.Branch = &f.branch
	}
	req.Paths = nil
	for _, path := range f.Paths {
		if path == "" {
			return req, usageError("a PATH is empty; give a file or directory, or leave it out")
		}
		req.Paths = append(req.Paths, from(here, path))
	}
	top := review.WorkTree(here)
	if top == "" {
		return req, fmt.Errorf("%q is not in a git repository, so it has no changes to review", a.HostDir)
	}
	if !f.again {
		if req.Paths == nil && strings.HasPrefix(top, s.Project.Dir()+"/") { // The share holds several repositories.
			req.Paths = []string{top}
		}
		return req, nil
	}
	var err error
	if req.ReviewID, err = a.Store.LastReview(ctx, top); errors.Is(err, sessions.ErrNotFound) {
		err = errors.New("there has been no review here yet; leave --again out to start one")
	}
	return req, err
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// explain names the PATH that was not found, which a tool's error may not.
func (f reviewFlags) explain(err error, here string) error {
	if len(f.Paths) == 0 || !strings.Contains(err.Error(), string(tool.NotFound)) {
		return err
	}
	i := slices.IndexFunc(f.Paths, func(path string) bool {
		_, err := os.Lstat(from(here, path))
		return err != nil
	})
	if i < 0 {
		return fmt.Errorf("%s: a PATH is outside the project, hidden from reviewers, or on neither side of the change; leave it out, and the review names what is hidden", review.Some(f.Paths))
	}
	if near, ok := suggest.Closest(f.Paths[i], []string{"dismiss", "restore"}); ok {
		return unknownCommand(f.Paths[i], []string{near})
	}
	return fmt.Errorf("%q names no file on either side of the change; if it is a revision, --commit REV reviews that commit, and --base REV all since", f.Paths[i])
}

// runRound calls the tool as a host would, and returns the whole result, of which
// the tool's answer is only a page.
func (p *program) runRound(ctx context.Context, a *app.App, req review.Request) (review.Result, error) {
	token, clientID, err := authenticate(a.Dir)
	if err != nil {
		return review.Result{}, err
	}
	s, err := newServer(a, token, clientID)
	if err != nil {
		return review.Result{}, err
	}
	progress := &reviewProgress{status: p.newStatusLine()}
	arguments, _ := json.Marshal(req) // It holds only strings and truth values.
	_, err = s.CallLocally(ctx, review.ToolName, arguments, progress.show)
	progress.stop()
	return progress.result, err
}

func (p *program) dismiss(ctx context.Context, a *app.App, id, reason string) error {
	const maxReason = 1000
	if reason == "" || len(reason) > maxReason {
		return usageError("REASON must say why, in at most 1,000 bytes; reviewers are shown it")
	}
	switch err := a.Store.DismissFinding(ctx, id, a.Secrets().Hide(reason)); {
	case errors.Is(err, sessions.ErrNotFound):
		return fmt.Errorf("there is no finding %s; a review shows each one's id, such as finding_7", id)
	case errors.Is(err, sessions.ErrBusy):
		return errors.New("a round of that review is running; try again when it has ended")
	case err != nil:
		return err
	}
	p.println("Dismissed " + id + ", for as long as the code that it quotes is unchanged.")
	return auditAsOwner(a, audit.FindingDismissed, id)
}

func (p *program) restore(ctx context.Context, a *app.App, id string) error {
	if err := a.Store.ForgetDismissal(ctx, id); errors.Is(err, sessions.ErrNotFound) {
		return fmt.Errorf("%s has no dismissal of yours to withdraw; one of code that was already gone ends with its review", id)
	} else if err != nil {
		return err
	}
	p.println("Restored " + id + ", from the next round on.")
	return auditAsOwner(a, audit.FindingRestored, id)
}

func auditAsOwner(a *app.App, event audit.Event, findingID string) error {
	owner, err := authority.LocalOwner(a.Principal, false)
	if err == nil {
		a.Snapshot().Gate.Note(tool.Caller{Identity: owner}, audit.Entry{Event: event, Reason: findingID})
	}
	return err
}
