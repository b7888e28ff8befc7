package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/mcpserve/internal/suggest"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/review"
	"openprogram.internal/runtime/tools/upstream"
)

// These stop a call before the policy is asked about it.
const (
	notExposed    = "TOOL_NOT_EXPOSED"
	notRegistered = "TOOL_NOT_REGISTERED"
)

// Access says whether the gate would let a caller run one tool, and if not,
// why.
type Access struct {
	Name       string               `json:"name"`
	Capability authority.Capability `json:"capability,omitempty"`
	Exposed    bool                 `json:"exposed"`
	Callable   bool                 `json:"callable"`
	// Delegated marks an external tool that the owner has labelled with a
	// capability that callers hold.
	Delegated bool `json:"delegated"`
	// StoppedBy is the first step that refuses the call, and Fix is the
	// change to the config that would get it past that step.
	StoppedBy string `json:"stopped_by,omitempty"`
	Fix       string `json:"mend,omitempty"`
	// Conditions are the rules that depend on a call's paths.
	Conditions []string `json:"conditions,omitempty"`
}

// Explanation puts all but the name and capability in one line.
func (a Access) Explanation() string {
	var parts []string
	if !a.Callable {
		parts = append(parts, a.StoppedBy+": "+a.Fix)
	}
	if a.Delegated {
		parts = append(parts, "delegated to callers as "+string(a.Capability))
	}
	if a.Conditions != nil {
		parts = append(parts, "subject to "+strings.Join(a.Conditions, ", "))
	}
	return strings.Join(parts, "; ")
}

// Survey asks the real gate about every tool that is registered or exposed.
func Survey(ctx context.Context, s *app.Snapshot) ([]Access, error) {
	tools := s.Gate.All(ctx)
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	for _, name := range s.Config.ExposedTools {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return survey(ctx, s, tools, names)
}

// SurveyOf is [Survey] for some exposed tools. It starts only their upstreams.
func SurveyOf(ctx context.Context, s *app.Snapshot, names []string) ([]Access, error) {
	tools := s.Gate.Registry.Added()
	for i, spec := range s.Config.Upstreams {
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, spec.Name+tool.Separator) }) {
			listed, _ := s.Upstreams[i].Tools(ctx) // If it is down, its tools are reported as not registered.
			tools = append(tools, listed...)
		}
	}
	return survey(ctx, s, tools, names)
}

func survey(ctx context.Context, s *app.Snapshot, registered []*tool.Tool, names []string) (all []Access, err error) {
	caller, err := s.AnyCaller()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		i := slices.IndexFunc(registered, func(t *tool.Tool) bool { return t.Name == name })
		if i < 0 {
			all = append(all, Access{Name: name, Exposed: true, StoppedBy: notRegistered, Fix: fixForUnregistered(s, name)})
			continue
		}
		t := registered[i]
		prediction := s.Gate.Predict(caller, t)
		access := Access{
			Name: t.Name, Capability: t.Capability, Exposed: prediction.Exposed, Callable: prediction.Runs(),
			Delegated: t.External && caller.Tier().Holds(t.Capability), Conditions: prediction.Conditions,
		}
		if !access.Callable {
			access.StoppedBy, access.Fix = firstObstacle(t, prediction)
		}
		all = append(all, access)
	}
	return all, ctx.Err()
}

func fixForUnregistered(s *app.Snapshot, name string) string {
	needsShare := strings.HasPrefix(name, "shared_") || slices.Contains(review.Names(), name)
	switch {
	case strings.Contains(name, tool.Separator):
		return "its upstream is down or has no such tool; `mcp-serve doctor` says which"
	case needsShare && len(s.Shares) == 0 && len(s.Config.Projects) > 0:
		return "there is no project here; work in a directory below " + strings.Join(s.Config.Projects, " or ") + ", or name one with --project"
	case needsShare && len(s.Shares) == 0:
		return "no folder is shared; run `mcp-serve init --share DIR` or `mcp-serve init --projects DIR`"
	default:
		return "no tool has that name; correct it in mcp_server.exposed_tools"
	}
}

// firstObstacle returns the first check that refuses a call to t, and how to
// get past it.
func firstObstacle(t *tool.Tool, prediction gate.Prediction) (step, fix string) {
	decision := prediction.Decision
	if prediction.Exposed {
		return string(decision.Code), fixForDecision(t, decision)
	}
	if decision.Code == authority.CapabilityDenied && !t.External {
		return notExposed, "only the owner can run it, with `mcp-serve tools run`"
	}
	fix = fixByExposing(t)
	if !exposingSuffices(decision) {
		fix += fmt.Sprintf(" (then %s: %s)", decision.Code, fixForDecision(t, decision))
	}
	return notExposed, fix
}

// exposingSuffices reports whether nothing but a missing label or allow rule,
// which `mcp-serve expose` adds, keeps an external tool from running.
func exposingSuffices(d authority.Decision) bool {
	return d.Verdict == authority.Run || d.Code == authority.CapabilityDenied || d.Code == authority.ApprovalUnavailable && d.Rule == ""
}

func fixByExposing(t *tool.Tool) string {
	if authority.Paired.Holds(t.Capability) {
		return fmt.Sprintf("run `mcp-serve expose %s`", t.Name)
	}
	return fmt.Sprintf("it needs %s; if it only reads, delegate it with `mcp-serve expose %s --as memory.read`", t.Capability, t.Name)
}

func fixForDecision(t *tool.Tool, d authority.Decision) string {
	_, bare, isUpstream := strings.Cut(t.Name, tool.Separator)
	if !isUpstream {
		bare = t.Name
	}
	switch {
	case d.Code == authority.HardConstraintDenied && authority.IsWriter(bare):
		return `it may write only inside "working_dirs": ["DIR"], by a path argument`
	case d.Code == authority.HardConstraintDenied:
		return d.Reason + ", and no setting lifts that"
	case d.Code == authority.CapabilityDenied && !t.External:
		return "it needs " + string(t.Capability) + ", which only the owner holds"
	case d.Code == authority.RuleDenied:
		return fmt.Sprintf("remove %q from permission_rules.deny", d.Rule)
	case d.Rule != "":
		return fmt.Sprintf("remove %q from permission_rules.ask", d.Rule)
	default:
		return fixByExposing(t)
	}
}

// checkExposure shows each delegation, and each exposed tool that a caller
// still cannot run.
func checkExposure(ctx context.Context, s *app.Snapshot) (findings []Finding) {
	survey, err := Survey(ctx, s)
	if err != nil {
		return []Finding{outcome("tools", err, "")}
	}
	callable := 0
	for _, access := range survey {
		switch {
		case access.StoppedBy == notRegistered && !strings.Contains(access.Name, tool.Separator):
			// Either the config has warned of the name, or no folder is shared, which is fine.
		case access.Exposed && !access.Callable:
			findings = append(findings, finding(Warn, "tool "+access.Name, "exposed, but %s", access.Explanation()))
		case access.Callable && access.Delegated:
			findings = append(findings, finding(OK, "tool "+access.Name, "%s", access.Explanation()))
		}
		if access.Callable {
			callable++
		}
	}
	return append(findings, finding(OK, "tools", "a caller can run %d of %d; `mcp-serve tools` explains each", callable, len(survey)))
}

func checkCommands(_ context.Context, s *app.Snapshot) (findings []Finding) {
	for _, spec := range s.Config.Commands {
		if program, err := spec.Program(s.Host); err != nil {
			findings = append(findings, finding(Fail, "command "+spec.Name, "%v; see commands.%s in %s", err, spec.Name, s.Config.File))
		} else {
			findings = append(findings, finding(OK, "command "+spec.Name, "runs %s", program))
		}
	}
	return findings
}

func checkUpstreams(ctx context.Context, s *app.Snapshot) []Finding {
	return inParallel(len(s.Upstreams), func(i int) (findings []Finding) {
		spec := s.Config.Upstreams[i]
		check := "upstream " + spec.Name
		works, advice := "starts", "run its command by hand to see more, and correct"
		if address, err := url.Parse(spec.URL); err == nil && spec.URL != "" {
			works, advice = "answers at "+address.Host, "see" // Some services put the key in the path.
		}
		tools, err := s.Upstreams[i].Tools(ctx)
		if err != nil {
			return []Finding{finding(Fail, check, "%v; %s upstreams.%s in %s", err, advice, spec.Name, s.Config.File)}
		}
		for _, problem := range slices.Concat(unknownTools(s.Config, spec, tools), unknownPathArgs(spec, tools)) {
			findings = append(findings, finding(Warn, check, "%s", problem))
		}
		if findings == nil {
			return []Finding{finding(OK, check, "%s, and has %d tools", works, len(tools))}
		}
		return findings
	})
}

// unknownTools reports the tools that the config names but the upstream does
// not have. Loading the config cannot check these, as it starts no upstream.
func unknownTools(cfg *config.Config, spec upstream.Spec, tools []*tool.Tool) (problems []string) {
	prefix := spec.Name + tool.Separator
	var names []string
	for _, t := range tools {
		names = append(names, strings.TrimPrefix(t.Name, prefix))
	}
	require := func(name, where string) {
		if !slices.Contains(names, name) {
			fix := suggest.Hint(name, names, "its tools are "+strings.Join(names, ", "))
			problems = append(problems, fmt.Sprintf("it has no tool %q, which %s names; %s", name, where, fix))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Capabilities)) {
		require(name, "upstreams."+spec.Name+".capabilities")
	}
	for _, name := range slices.Sorted(maps.Keys(spec.ToolPathArgs)) {
		require(name, "upstreams."+spec.Name+".path_args")
	}
	for _, rule := range slices.Concat(cfg.Deny, cfg.Ask, cfg.Allow) {
		if name, ok := strings.CutPrefix(rule.Tool(), prefix); ok {
			require(name, fmt.Sprintf("the rule %q", rule))
		}
	}
	return problems
}

// unknownPathArgs reports the names in path_args that no tool takes. A misspelt
// one leaves the real path argument unchecked.
func unknownPathArgs(spec upstream.Spec, tools []*tool.Tool) (problems []string) {
	fix := "; correct upstreams." + spec.Name + ".path_args"
	for _, arg := range spec.PathArgs {
		if !slices.ContainsFunc(tools, func(t *tool.Tool) bool { return t.Schema.Declares(arg) }) {
			problems = append(problems, fmt.Sprintf("none of its tools takes an argument %q%s", arg, fix))
		}
	}
	for _, t := range tools {
		name := strings.TrimPrefix(t.Name, spec.Name+tool.Separator)
		for _, arg := range spec.ToolPathArgs[name] {
			if t.Schema.Overlooks(arg) {
				problems = append(problems, fmt.Sprintf("%s takes no argument %q%s", name, arg, fix))
			}
		}
	}
	return problems
}
