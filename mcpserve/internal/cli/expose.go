package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/mcpserve/internal/doctor"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/upstream"
)

func (p *program) exposeCommand() command {
	var request exposeRequest
	return command{
		usage: "mcp-serve expose [NAME...]",
		summary: "Let callers run tools: expose, label and allow them in one step.\n" +
			"'UPSTREAM__*' stands for the tools that the upstream lists now.",
		example: "mcp-serve expose docs__search --as memory.read\nmcp-serve expose --builtins",
		flags: func(fs *flag.FlagSet) {
			fs.Func("as", "label commands and upstreams' tools with `CAPABILITY`: "+callersLabels(), func(value string) error {
				if request.label = authority.Capability(value); !authority.Paired.Holds(request.label) {
					return errors.New("want one that callers hold: " + callersLabels())
				}
				return nil
			})
			fs.BoolVar(&request.builtins, "builtins", false, "add the built-in tools that callers may use and the config lacks")
		},
		run: func(ctx context.Context, names []string) error {
			if request.names = names; len(names) == 0 && !request.builtins {
				return usageError("name a tool, or pass --builtins; `mcp-serve tools` lists the tools")
			}
			return p.expose(ctx, request)
		},
	}
}

func callersLabels() string {
	var labels []string
	for _, label := range authority.Paired.Capabilities() {
		labels = append(labels, string(label))
	}
	return strings.Join(labels, ", ")
}

// expose opens the installation twice, so that its report is the gate's own
// verdict on the config as it was written.
func (p *program) expose(ctx context.Context, request exposeRequest) error {
	var (
		chosen  *selection
		outcome string
		done    map[string][]string
	)
	err := p.useApp(func(a *app.App) (err error) {
		if chosen, err = request.choose(ctx, a); err == nil {
			outcome, done, err = config.Expose(a.Config(), chosen.grants)
		}
		return err
	})
	if err != nil {
		return err
	}
	p.println(outcome)
	return p.useApp(func(a *app.App) error {
		survey, err := doctor.SurveyOf(ctx, a.Snapshot(), chosen.names())
		if err == nil {
			p.reportExposure(a.Options, survey, done, chosen.leftOut)
		}
		return err
	})
}

// An exposeRequest is what the owner asked of `mcp-serve expose`.
type exposeRequest struct {
	names    []string
	label    authority.Capability // This is empty, or one that callers hold.
	builtins bool
}

// A selection is the tools that a request comes to, each once.
type selection struct {
	grants []config.Grant
	// unlabelled and leftOut name the external tools that callers could not
	// run: for want of a label, and because of the one that the owner chose.
	unlabelled, leftOut []string
}

// choose fails if any name is not that of a tool which callers could be given.
// It starts only the upstreams that are named.
func (r exposeRequest) choose(ctx context.Context, a *app.App) (*selection, error) {
	s, local, chosen := a.Snapshot(), localTools(a), new(selection)
	for _, name := range r.names {
		if err := chosen.addNamed(ctx, s, local, name, r.label); err != nil {
			return nil, err
		}
	}
	if chosen.unlabelled != nil {
		return nil, fmt.Errorf("%s: no label that callers hold; add --as memory.read for a tool that only reads, or --as reply for another that you trust them with",
			strings.Join(chosen.unlabelled, ", "))
	}
	if r.label != "" && chosen.leftOut == nil && !slices.ContainsFunc(chosen.grants, func(g config.Grant) bool { return g.External }) {
		return nil, usageError("--as labels commands and upstreams' tools, and none is named; a built-in tool's capability is fixed")
	}
	for _, t := range local {
		if r.builtins && !t.External && authority.Paired.Holds(t.Capability) && !slices.Contains(s.Config.ExposedTools, t.Name) {
			chosen.add(t, "")
		}
	}
	return chosen, nil
}

// add selects t, to be given label unless that is empty.
func (chosen *selection) add(t *tool.Tool, label authority.Capability) {
	chosen.leftOut = slices.DeleteFunc(chosen.leftOut, func(name string) bool { return name == t.Name })
	if i := slices.IndexFunc(chosen.grants, func(g config.Grant) bool { return g.Tool == t.Name }); i >= 0 {
		chosen.grants[i].Label = cmp.Or(label, chosen.grants[i].Label)
		return
	}
	chosen.grants = append(chosen.grants, config.Grant{Tool: t.Name, External: t.External, Label: label})
	if label == "" && !authority.Paired.Holds(t.Capability) {
		chosen.unlabelled = append(chosen.unlabelled, t.Name)
	}
}

func (chosen *selection) addNamed(ctx context.Context, s *app.Snapshot, local []*tool.Tool, name string, label authority.Capability) error {
	known := local
	upstreamName, bareName, prefixed := strings.Cut(name, tool.Separator)
	switch i := slices.IndexFunc(s.Config.Upstreams, func(spec upstream.Spec) bool { return spec.Name == upstreamName }); {
	case prefixed && i < 0:
		return fmt.Errorf(`there is no upstream %q; correct the name, or add it to "upstreams" in %s`, upstreamName, s.Config.File)
	case prefixed:
		listed, err := s.Upstreams[i].Tools(ctx)
		if err == nil && len(listed) == 0 {
			err = errors.New("it has none")
		}
		if err != nil {
			return fmt.Errorf("the upstream %s listed no tools: %w; `mcp-serve doctor` says more", upstreamName, cmp.Or(ctx.Err(), err))
		}
		if bareName == "*" {
			chosen.addAll(s.Config.Upstreams[i], listed, label)
			return nil
		}
		known = listed
	case i >= 0 && toolNamed(local, name) == nil:
		return fmt.Errorf("%s is an upstream; name its tools as %[1]s__TOOL, or all of them as '%[1]s__*'", name)
	}
	t := toolNamed(known, name)
	switch {
	case t == nil && strings.Contains(name, "*"):
		return fmt.Errorf("there is no tool %q; the only pattern is 'UPSTREAM__*'", name)
	case t == nil:
		return fmt.Errorf("there is no tool %q; %s", name, hintForTool(name, known))
	case !t.External && !authority.Paired.Holds(t.Capability):
		return fmt.Errorf("%s needs %s, which only the owner holds; run it yourself with `mcp-serve tools run`", t.Name, t.Capability)
	}
	chosen.add(t, label)
	return nil
}

// addAll selects an upstream's tools. A label that the owner has chosen for one
// of them outweighs the label for them all.
func (chosen *selection) addAll(spec upstream.Spec, listed []*tool.Tool, label authority.Capability) {
	for _, t := range listed {
		switch _, labelled := spec.Capabilities[strings.TrimPrefix(t.Name, spec.Name+tool.Separator)]; {
		case !labelled:
			chosen.add(t, label)
		case authority.Paired.Holds(t.Capability):
			chosen.add(t, "")
		case !slices.Contains(chosen.names(), t.Name):
			chosen.leftOut = append(chosen.leftOut, t.Name)
		}
	}
}

func (chosen *selection) names() (names []string) {
	for _, grant := range chosen.grants {
		names = append(names, grant.Tool)
	}
	return names
}

// localTools are the commands and the built-in tools. A built-in that needs a
// share is there even if nothing is shared yet, as it is in the starter config.
func localTools(a *app.App) []*tool.Tool {
	tools := a.Snapshot().Gate.Registry.Added()
	for _, name := range a.Config().Builtins {
		if toolNamed(tools, name) == nil {
			tools = append(tools, &tool.Tool{Name: name, Capability: authority.MemoryRead})
		}
	}
	return tools
}

func toolNamed(tools []*tool.Tool, name string) *tool.Tool {
	if i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

func (p *program) reportExposure(o app.Options, survey []doctor.Access, done map[string][]string, leftOut []string) {
	if len(survey) > 0 {
		rows := rowsOf(survey, func(a doctor.Access) plainRow {
			return plainRow{a.Name, string(a.Capability), yesNo(a.Callable), cmp.Or(strings.Join(done[a.Name], ", "), "none")}
		})
		fmt.Fprint(p.stdout, table("TOOL\tCAPABILITY\tCALLER CAN RUN\tCHANGE", rows))
	}
	if slices.ContainsFunc(survey, func(a doctor.Access) bool { return a.Callable }) {
		p.println("Every connected host's model, and your agents, can run each tool marked yes without asking you.")
	}
	for _, label := range authority.Paired.Capabilities() {
		var delegated []string
		for _, a := range survey {
			if a.Callable && a.Delegated && a.Capability == label {
				delegated = append(delegated, a.Name)
			}
		}
		if delegated != nil {
			p.println(fmt.Sprintf("You have delegated %s. Each runs as you, with a model's arguments, and no share's rules confine it. "+
				"The label %s is your word that it %s; nothing checks that.", strings.Join(delegated, ", "), label, meaningOf(label)))
		}
	}
	for _, a := range survey {
		if !a.Callable {
			p.println(fmt.Sprintf("Warning: %s still cannot run: %s: %s.", a.Name, a.StoppedBy, doctor.ForInstallation(o, a.Fix)))
		} else if a.Conditions != nil {
			p.println(fmt.Sprintf("%s is subject to %s.", a.Name, strings.Join(a.Conditions, ", ")))
		}
	}
	for _, name := range leftOut {
		p.println(fmt.Sprintf("Left out %s, since you gave it a label that callers do not hold. To change that, name it in full.", name))
	}
}

// meaningOf says what the owner vouches for with each label that callers hold.
func meaningOf(label authority.Capability) string {
	switch label {
	case authority.MemoryRead:
		return "only reads"
	case authority.MemorySourceAppend:
		return "only adds to a store"
	default:
		return "is safe for any caller"
	}
}
