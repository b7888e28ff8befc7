package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/mcpserve/internal/suggest"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/upstream"
)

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
