package app

import (
	"context"
	"os"

	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/catalogue"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/prompted"
	"openprogram.internal/runtime/provider"
	"openprogram.internal/runtime/provider/cli"
	"openprogram.internal/runtime/tools/external"
)

func (a *App) newAgent(spec *config.Agent, host external.Host) agent.Agent {
	facts := &modelFacts{spec: spec, catalogue: &a.catalogue}
	built := agent.Agent{
		ID:              spec.ID,
		SystemPrompt:    spec.SystemPrompt,
		Effort:          spec.Effort,
		MaxSteps:        spec.MaxSteps,
		TurnTimeout:     spec.TurnTimeout,
		ContextTokens:   spec.ContextTokens,
		MaxOutputTokens: spec.Model.MaxOutputTokens,
		Pricer:          facts,
	}
	if a.TurnTimeout > 0 {
		built.TurnTimeout = min(built.TurnTimeout, a.TurnTimeout)
	}
	if spec.Model.Name == "" {
		return built
	}
	p := spec.Provider
	built.Model, built.LimitFinder = p.Name+"/"+spec.Model.Name, facts
	if p.IsLocal {
		built.LocalServer = p.Name
	}
	if kind, ok := p.CLI(); ok {
		built.Client = kind.New(cli.Config{Name: p.Name, Command: p.Command, Env: p.Env, Model: spec.Model.Name, MaxOutputTokens: spec.Model.MaxOutputTokens}, host)
	} else if key, err := p.Key(os.Getenv); err != nil {
		built.Client = missingKey{err}
	} else {
		endpoint := provider.Config{Name: p.Name, API: p.API, BaseURL: p.BaseURL, Key: key, Headers: p.Headers}
		built.Client, facts.server = provider.New(endpoint, spec.Model, host.Secrets), provider.NewLocalServer(endpoint)
	}
	if spec.PromptedTools {
		built.Client = prompted.Always(built.Client)
	} else {
		built.Client = prompted.WhenRefused(built.Client)
	}
	return built
}

// missingKey is the client of an agent whose key cannot be read. It fails that
// agent's turns, and leaves the rest of the server working.
type missingKey struct{ why error }

func (k missingKey) Complete(context.Context, model.Request) (model.Reply, error) {
	return model.Reply{}, &model.Error{Fault: model.Unauthorized, Cause: k.why}
}

// modelFacts finds out the limits and the price of one agent's model.
type modelFacts struct {
	spec      *config.Agent
	server    *provider.LocalServer // nil unless the provider may be one
	catalogue *catalogue.Catalogue
}

// Limits takes each limit from the first source that has it. It asks a local
// server each time, since the owner may have loaded the model anew.
func (f *modelFacts) Limits(ctx context.Context) model.Limits {
	limits := model.Limits{
		Context: model.Limit{Tokens: f.spec.ContextTokens, Source: "the config"},
		Output:  model.Limit{Tokens: f.spec.Model.MaxOutputTokens, Source: "the config"},
	}
	if limits.Context.Tokens == 0 {
		limits.Context.Tokens, limits.Context.Source = f.server.Context(ctx, f.spec.Model.Name)
	}
	p, entry := f.spec.Provider, f.entry()
	fillIn(&limits.Context, entry.ContextTokens, "the catalogue")
	fillIn(&limits.Output, entry.OutputTokens, "the catalogue")
	fillIn(&limits.Context, p.ContextTokens, "an assumption about "+p.Name)
	return limits
}

func fillIn(limit *model.Limit, tokens int, source string) {
	if limit.Tokens == 0 {
		*limit = model.Limit{Tokens: tokens, Source: source}
	}
}

// Price is the owner's price for the agent, or else the catalogue's.
func (f *modelFacts) Price() *model.Price {
	if f.spec.Price != nil {
		return f.spec.Price
	}
	return f.entry().Price
}

func (f *modelFacts) entry() catalogue.Entry {
	entry, _ := f.catalogue.Find(f.spec.Provider.Name, f.spec.Provider.BaseURL, f.spec.Model.Name)
	return entry
}
