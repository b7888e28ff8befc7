package gate

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
)

const (
	principal = "owner/install/0123456789abcdef"
	clientID  = "fedcba9876543210"
	secret    = "sk-test-<0123456789"
)

// A rig is a gate with a real audit log, whose tools record their calls.
type rig struct {
	*Gate
	t        rapid.TB
	stateDir string
	caller   tool.Caller
	log      strings.Builder
	started  []*tool.Call
}

func newRig(t *testing.T) *rig {
	r := rigIn(t, t.TempDir())
	t.Cleanup(func() { must(t, r.Audit.Close()) })
	return r
}

func rigIn(t rapid.TB, stateDir string) *rig {
	who, err := authority.Client(principal, clientID)
	must(t, err)
	r := &rig{t: t, stateDir: stateDir, caller: tool.Caller{Identity: who, RequestID: "7"}}
	r.Gate = &Gate{
		Registry: new(Registry),
		Policy:   new(authority.Policy),
		Audit:    audit.New(stateDir, 0),
		Secrets:  redact.New(secret),
		Log:      slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	return r
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) newTool(name string) *tool.Tool {
	return &tool.Tool{
		Name: name, Schema: tool.NewSchema(`{"type":"object"}`), Capability: authority.Reply,
		Run: func(_ context.Context, call *tool.Call) (tool.Result, error) {
			r.started = append(r.started, call)
			return tool.Text("done"), nil
		},
	}
}

func (r *rig) expose(name string) *tool.Tool {
	t := r.newTool(name)
	r.Registry.Add(t)
	r.Exposed = append(r.Exposed, name)
	return t
}

func (r *rig) rule(text string) authority.Rule {
	rule, err := authority.ParseRule(text, RealPath)
	must(r.t, err)
	return rule
}

func (r *rig) ask(name, arguments string) (tool.Result, error) {
	return r.Call(context.Background(), Request{Caller: r.caller, Tool: name, Arguments: json.RawMessage(arguments)})
}

func (r *rig) entries() (entries []audit.Entry) {
	for e, err := range audit.Read(r.stateDir, time.Time{}) {
		must(r.t, err)
		e.Time = time.Time{}
		entries = append(entries, e)
	}
	return entries
}

// events sums up the audit log, as in "allowed, failed TIMEOUT".
func (r *rig) events() string {
	var events []string
	for _, e := range r.entries() {
		events = append(events, strings.TrimSpace(strings.TrimPrefix(string(e.Event), "mcp.tool.")+" "+e.Reason))
	}
	return strings.Join(events, ", ")
}

// outcome names the kind of an error from [Gate.Call].
func outcome(err error) string {
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return "failed " + string(failure.Code())
	}
	if denial, ok := errors.AsType[*Denial](err); ok {
		return "denied " + string(denial.Code)
	}
	if _, ok := errors.AsType[tool.ArgumentError](err); ok {
		return "invalid"
	}
	if err == nil {
		return "ran"
	}
	return err.Error()
}

// tree makes directories, and symlinks written as "link -> target". It returns
// the real path of their root, for which "@" stands in a target.
func tree(t *testing.T, entries ...string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, entry := range entries {
		if link, target, ok := strings.Cut(entry, " -> "); ok {
			must(t, os.Symlink(strings.ReplaceAll(target, "@", root), filepath.Join(root, link)))
		} else {
			must(t, os.MkdirAll(filepath.Join(root, entry), 0o700))
		}
	}
	return root
}

// An upstream counts how often it is asked for its tools.
type upstream struct {
	tools []*tool.Tool
	down  bool
	asked int
}

func (u *upstream) Tools(context.Context) ([]*tool.Tool, error) {
	if u.asked++; u.down {
		return nil, errors.New("it crashed")
	}
	return u.tools, nil
}
