package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/doctor"
	"openprogram.internal/mcpserve/internal/suggest"
	"openprogram.internal/runtime/escape"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/tool"
)

func (p *program) toolsCommand() command {
	return command{
		usage:   "mcp-serve tools",
		summary: "List every runtime tool, whether a caller can run it, and what would change that.",
		example: "mcp-serve tools --json",
		listing: true,
		run:     p.withApp(p.listTools),
		sub: []command{{
			usage:   "mcp-serve tools run NAME [JSON]",
			summary: "Run a tool as the owner, exposed or not, and show its real error.",
			example: `mcp-serve tools run shared_read '{"path":"app/README.md"}'`,
			run:     p.withApp(p.runTool),
		}},
	}
}

type toolRow struct{ doctor.Access }

func (r toolRow) cells() []string {
	return []string{r.Name, string(r.Capability), yesNo(r.Callable), r.Explanation()}
}

func (p *program) listTools(ctx context.Context, a *app.App, _ []string) error {
	survey, err := doctor.Survey(ctx, a.Snapshot())
	if err != nil {
		return err
	}
	for i := range survey {
		survey[i].Fix = doctor.ForInstallation(a.Options, survey[i].Fix)
	}
	return list(p, "TOOL\tCAPABILITY\tCALLER CAN RUN\tNOTES", rowsOf(survey, func(a doctor.Access) toolRow { return toolRow{a} }))
}

func (p *program) runTool(ctx context.Context, a *app.App, args []string) error {
	arguments, err := jsonArgument(args[1:])
	if err != nil {
		return err
	}
	owner, err := authority.LocalOwner(a.Principal, isTerminal(p.stdin))
	if err != nil {
		return err
	}
	status := p.newStatusLine()
	result, err := a.Snapshot().Gate.Call(ctx, gate.Request{
		Caller:    tool.Caller{Identity: owner, Approver: newTerminalApprover(p.stdin, status)},
		Tool:      args[0],
		Arguments: arguments,
		Progress:  func(e tool.Event) { status.show(e.String()) },
	})
	status.clear()
	if err != nil {
		return explainRun(ctx, a, args[0], err)
	}
	for _, block := range result {
		if block.MediaType != "" {
			block.Text = imageLabel(block.MediaType, block.Image)
		}
		p.println(block.Text)
	}
	return nil
}

func explainRun(ctx context.Context, a *app.App, name string, err error) error {
	if denial, ok := errors.AsType[*gate.Denial](err); ok && denial.Rule != "" {
		return fmt.Errorf("%w (the rule is %q)", err, denial.Rule)
	} else if ok && denial.Code == authority.ApprovalUnavailable {
		return fmt.Errorf("%w; run this at a terminal, or add %q to permission_rules.allow", err, name)
	}
	if !errors.Is(err, gate.ErrUnknownTool) {
		return err
	}
	return fmt.Errorf("%w; %s", err, hintForTool(name, a.Snapshot().Gate.All(ctx)))
}

// hintForTool says what to do about a name that none of the tools has.
func hintForTool(name string, tools []*tool.Tool) string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return suggest.Hint(name, names, "`mcp-serve tools` lists them")
}

// A terminalApprover asks the owner, one question at a time.
type terminalApprover struct {
	questions io.Writer
	answers   *bufio.Reader
	asking    chan struct{} // It is full while a question is open.
}

func newTerminalApprover(answers io.Reader, questions io.Writer) terminalApprover {
	return terminalApprover{questions: questions, answers: bufio.NewReader(answers), asking: make(chan struct{}, 1)}
}

func (t terminalApprover) Approve(ctx context.Context, question string) bool {
	select {
	case t.asking <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	fmt.Fprint(t.questions, escape.Terminal(question), " [y/N] ")
	answer, err := interruptible(ctx, func() (string, error) {
		defer func() { <-t.asking }() // The next question waits even for a read that was abandoned.
		return t.answers.ReadString('\n')
	})
	if err != nil {
		fmt.Fprintln(t.questions) // No Enter has ended the line.
		return false
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
