package cli

import (
	"context"
	"errors"
	"fmt"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/doctor"
	"openprogram.internal/mcpserve/internal/suggest"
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

// withApp opens the installation for one of the owner's commands.
func (p *program) withApp(run func(context.Context, *app.App, []string) error) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		o, err := p.installed()
		if err != nil {
			return err
		}
		a, err := app.Open(o)
		if err != nil {
			return err
		}
		defer a.Close()
		if err = run(ctx, a, args); err != nil && a.Secrets().In(err.Error()) {
			return errors.New(a.Secrets().Hide(err.Error()))
		}
		return err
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
	var names []string
	for _, t := range a.Snapshot().Gate.All(ctx) {
		names = append(names, t.Name)
	}
	if near, ok := suggest.Closest(name, names); ok {
		return fmt.Errorf("%w; did you mean %q?", err, near)
	}
	return fmt.Errorf("%w; `mcp-serve tools` lists them", err)
}
