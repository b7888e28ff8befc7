package gate

import (
	"context"
	"slices"
	"sync"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
)

// Offered lists the tools that are exposed, registered and within the tier of
// who, in the owner's order. An upstream that is down contributes none.
func (g *Gate) Offered(ctx context.Context, who authority.Identity) []*tool.Tool {
	live := g.listTools(ctx, func(s *source) bool {
		return slices.ContainsFunc(g.Exposed, func(name string) bool { return g.Registry.sourceOf(name) == s })
	})
	var offered []*tool.Tool
	for _, name := range g.Exposed {
		if t := named(live, name); t != nil && who.Tier().Holds(t.Capability) {
			offered = append(offered, t)
		}
	}
	return offered
}

// OffersBuiltin reports whether who can run the built-in tool of that name, at
// least on some paths. It starts no upstream and compiles no schema.
func (g *Gate) OffersBuiltin(who authority.Identity, name string) bool {
	t := named(g.Registry.tools, name)
	if t == nil || t.External || !slices.Contains(g.Exposed, name) {
		return false
	}
	policy, _ := g.Policy.BestCase(name)
	return policy.Decide(who, g.facts(t, nil)).Verdict == authority.Run
}

// All lists every registered tool, and so starts every upstream.
func (g *Gate) All(ctx context.Context) []*tool.Tool {
	return g.listTools(ctx, func(*source) bool { return true })
}

// listTools returns the fixed tools and those of the wanted sources. It asks
// the sources in parallel, so that a slow one delays no other.
func (g *Gate) listTools(ctx context.Context, wanted func(*source) bool) []*tool.Tool {
	lists := make([][]*tool.Tool, len(g.Registry.sources))
	var wg sync.WaitGroup
	for i := range lists {
		if s := &g.Registry.sources[i]; wanted(s) {
			wg.Go(func() {
				var err error
				if lists[i], err = s.Tools(ctx); err != nil && ctx.Err() == nil {
					g.Log.Warn("upstream is down, so its tools are left out", "tools", s.prefix+"*", "error", err)
				}
			})
		}
	}
	wg.Wait()
	return slices.Concat(g.Registry.tools, slices.Concat(lists...))
}

// An Outlook is what the gate would do with a well-formed call to a tool.
type Outlook struct {
	Exposed bool
	// Decision is the policy's, for the most favourable paths.
	Decision authority.Decision
	// Conditions are the rules with globs, which depend on the real paths.
	Conditions []string
}

// Runs reports whether some call to the tool would run unasked.
func (o Outlook) Runs() bool { return o.Exposed && o.Decision.Verdict == authority.Run }

// Foresee predicts what [Gate.Call] would decide about a call to t. It runs
// and records nothing.
func (g *Gate) Foresee(who authority.Identity, t *tool.Tool) Outlook {
	policy, conditions := g.Policy.BestCase(t.Name)
	pathNames, patchNames := pathArgs(t, g.Registry.bareName(t.Name))
	var paths []authority.Path
	if slices.ContainsFunc(slices.Concat(pathNames, patchNames), t.Schema.Declares) {
		dir := "/"
		if len(policy.WorkingDirs) > 0 {
			dir = policy.WorkingDirs[0]
		}
		paths = []authority.Path{{Named: dir, Real: dir}}
	} else {
		policy, conditions = g.Policy, nil // The tool takes no path, so there is no best case.
	}
	return Outlook{
		Exposed:    slices.Contains(g.Exposed, t.Name),
		Decision:   policy.Decide(who, g.facts(t, paths)),
		Conditions: conditions,
	}
}
