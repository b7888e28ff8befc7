// Package app assembles the runtime from the owner's config. The server and
// the owner's commands share it, and so share one gate.
package app

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/mcptoken"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/command"
	"openprogram.internal/runtime/tools/external"
	"openprogram.internal/runtime/tools/history"
	"openprogram.internal/runtime/tools/memory"
	"openprogram.internal/runtime/tools/panel"
	"openprogram.internal/runtime/tools/shared"
	"openprogram.internal/runtime/tools/upstream"
	"openprogram.internal/sessions"
)

// Options are what the command line says about an installation.
type Options struct {
	Dir mcptoken.Dir
	// ConfigFile is empty for the one in Dir.
	ConfigFile string
	// TurnTimeout, unless zero, shortens every agent's.
	TurnTimeout time.Duration
	Version     string
	Stderr      io.Writer
}

// Config says how to find and read the installation's config.
func (o Options) Config() config.Options {
	home, _ := os.UserHomeDir() // without one, a path with ~ is reported
	var names []string
	for _, t := range new(App).builtins([]shared.Share{{Name: "any", Dir: "/"}}, nil, authority.Protected{}) {
		names = append(names, t.Name)
	}
	return config.Options{
		File: cmp.Or(o.ConfigFile, o.Dir.ConfigFile()), Required: o.ConfigFile != "",
		Home: home, Builtins: names, Protected: authority.Protect(string(o.Dir)),
	}
}

// An App is an installation, ready for use.
type App struct {
	Config    *config.Config
	Principal string
	Version   string
	Secrets   redact.Secrets
	Log       *slog.Logger
	Store     *sessions.Store
	Gate      *gate.Gate
	Runner    *agent.Runner
	Host      external.Host
	Upstreams []*upstream.Server // in the order of Config.Upstreams

	stderr *logWriter
}

// Open reads the config and the keys. It leaves the database, the audit log
// and the upstreams until they are needed, so that a server starts at once.
func Open(o Options) (*App, error) {
	cfg, err := config.Load(o.Config())
	if err != nil {
		return nil, err
	}
	principal, err := o.Dir.Principal()
	if err != nil {
		return nil, err
	}
	a := &App{Config: cfg, Principal: principal, Version: o.Version, Secrets: secretsOf(o.Dir, cfg), Store: sessions.New(string(o.Dir))}
	a.stderr = newLogWriter(o.Stderr, a.Secrets)
	a.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
	a.Host = external.Host{Environ: os.Environ(), Secrets: a.Secrets, Log: a.Log, Version: a.Version}

	protected := protectedPaths(o.Dir, cfg)
	a.Gate = &gate.Gate{
		Registry: a.registry(protected),
		Exposed:  cfg.ExposedTools,
		Policy:   &authority.Policy{Deny: cfg.Deny, Ask: cfg.Ask, Allow: cfg.Allow, WorkingDirs: cfg.WorkingDirs, Protected: protected},
		Audit:    audit.New(string(o.Dir), cfg.AuditRetentionDays),
		Secrets:  a.Secrets,
		Log:      a.Log,
	}
	a.Runner = &agent.Runner{Gate: a.Gate, Store: a.Store, Log: a.Log}
	for _, spec := range cfg.Agents {
		a.Runner.Agents = append(a.Runner.Agents, newAgent(spec, o.TurnTimeout, a.Secrets))
	}
	for _, share := range cfg.Shares {
		a.Runner.Shares = append(a.Runner.Shares, share.Name)
	}
	return a, nil
}

func (a *App) builtins(shares []shared.Share, members []panel.Member, protected authority.Protected) []*tool.Tool {
	return slices.Concat(
		memory.Tools(a.Store),
		history.Tools(a.Store),
		panel.Tools(members, a.Store, panelTurns{a}),
		shared.Tools(shares, protected, a.Secrets),
	)
}

func (a *App) registry(protected authority.Protected) *gate.Registry {
	var members []panel.Member
	for _, spec := range a.Config.Agents {
		members = append(members, panel.Member{ID: spec.ID, Description: spec.Description})
	}
	registry := new(gate.Registry)
	registry.Add(a.builtins(a.Config.Shares, members, protected)...)
	for _, spec := range a.Config.Commands {
		registry.Add(command.New(spec, a.Host))
	}
	for _, spec := range a.Config.Upstreams {
		server := upstream.New(spec, a.Host)
		registry.AddSource(spec.Name, server)
		a.Upstreams = append(a.Upstreams, server)
	}
	return registry
}

// Close ends the upstreams and flushes what is written. Whatever fails by
// then has lost nothing that was acknowledged, so it is only logged.
func (a *App) Close() {
	var wg sync.WaitGroup
	for _, server := range a.Upstreams {
		wg.Go(server.Close)
	}
	for _, c := range []io.Closer{a.Store, a.Gate.Audit} {
		if err := c.Close(); err != nil {
			a.Log.Error("shutting down", "error", err)
		}
	}
	wg.Wait()
	a.stderr.flush()
}
