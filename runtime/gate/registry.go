package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
)

// A Registry holds every runtime tool, exposed or not. Fill it before the
// gate's first use.
type Registry struct {
	tools   []*tool.Tool
	sources []source
}

type source struct {
	prefix string
	tool.Source
}

// Add registers tools under their own names. Each replaces any earlier tool of
// its name.
func (r *Registry) Add(tools ...*tool.Tool) {
	r.tools = slices.DeleteFunc(r.tools, func(t *tool.Tool) bool { return named(tools, t.Name) != nil })
	r.tools = append(r.tools, tools...)
}

// Added lists the tools that [Registry.Add] registered, and starts no source.
func (r *Registry) Added() []*tool.Tool { return slices.Clone(r.tools) }

// AddSource registers the tools called <name>__<tool>. The source is not
// asked for them until one is needed.
func (r *Registry) AddSource(name string, s tool.Source) {
	r.sources = append(r.sources, source{prefix: name + tool.Separator, Source: s})
}

// find returns nil if no such tool is registered, and an error if the source
// that would have it is down.
func (r *Registry) find(ctx context.Context, name string) (*tool.Tool, error) {
	s := r.sourceOf(name)
	if s == nil {
		return named(r.tools, name), nil
	}
	tools, err := s.Tools(ctx)
	if err != nil {
		return nil, tool.Fail(tool.Unavailable, "the server behind this tool is down; try again later, or have the owner run `mcp-serve doctor`",
			fmt.Errorf("upstream %s: %w", strings.TrimSuffix(s.prefix, tool.Separator), err))
	}
	return named(tools, name), nil
}

func (r *Registry) sourceOf(name string) *source {
	i := slices.IndexFunc(r.sources, func(s source) bool { return strings.HasPrefix(name, s.prefix) })
	if i < 0 {
		return nil
	}
	return &r.sources[i]
}

func (r *Registry) bareName(name string) string {
	if s := r.sourceOf(name); s != nil {
		return strings.TrimPrefix(name, s.prefix)
	}
	return name
}

func named(tools []*tool.Tool, name string) *tool.Tool {
	i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name })
	if i < 0 {
		return nil
	}
	return tools[i]
}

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

// A Prediction is what the gate would do with a well-formed call to a tool.
type Prediction struct {
	Exposed bool
	// Decision is the policy's, for the most favourable paths.
	Decision authority.Decision
	// Conditions are the rules with globs, which depend on the real paths.
	Conditions []string
}

// Runs reports whether some call to the tool would run unasked.
func (p Prediction) Runs() bool { return p.Exposed && p.Decision.Verdict == authority.Run }

// Predict returns what [Gate.Call] would decide about a call to t. It runs
// and records nothing.
func (g *Gate) Predict(who authority.Identity, t *tool.Tool) Prediction {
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
	return Prediction{
		Exposed:    slices.Contains(g.Exposed, t.Name),
		Decision:   policy.Decide(who, g.facts(t, paths)),
		Conditions: conditions,
	}
}
