package review_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/gate"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
	"openprogram.internal/runtime/tools/shared"
	"openprogram.internal/sessions"
)

// A project is a repository with a real store, gate and runner around it. Its
// methods panic on failure, so that an example can use them.
type project struct {
	service review.Service
	call    *tool.Call
	home    string
	store   *sessions.Store
	// reply is the model of the agent main, and requests are all that it was sent.
	reply    func(context.Context, model.Request) (model.Reply, error)
	mu       sync.Mutex
	requests []model.Request
}

func newProject() *project {
	home := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "review"))))
	state, log := filepath.Join(home, "state"), slog.New(slog.DiscardHandler)
	p := &project{home: home, store: sessions.New(state)}
	check(errors.Join(os.Mkdir(state, 0o700), os.Mkdir(p.path(""), 0o700)))
	p.git("init", "-q")

	shares := share.New(share.Options{Shares: []share.Spec{{Name: "app", Dir: p.path("")}}, HostDir: p.path("")})
	reading := shared.Options{Shares: shares, Host: external.Host{Environ: p.environ()}}
	settings := &agent.Settings{
		Agents: []agent.Agent{{ID: agent.Main, Model: "test/model", Client: p, MaxSteps: 40, TurnTimeout: time.Minute}},
		Shares: shares.Names(), Project: shares.Project(), Store: p.store.All(),
		Gate: &gate.Gate{Registry: new(gate.Registry), Exposed: shared.Names(), Policy: new(authority.Policy), Audit: audit.New(state, 0), Log: log},
	}
	settings.Gate.Registry.Add(shared.New(reading)...)
	runner := &agent.Runner{
		Settings: func() (*agent.Settings, error) { return settings, nil },
		Ledger:   &ledger.Ledger{Store: p.store, Log: log}, Log: log,
	}
	p.service = review.Service{Store: settings.Store, Runner: runner, Settings: settings, Shares: shares, Source: reading.DiffSource, Parallel: 1}
	p.call = &tool.Call{
		Caller:     tool.Caller{Identity: must(authority.Client("owner/install/0123456789abcdef", "fedcba9876543210"))},
		Progress:   func(tool.Event) {},
		Restricted: func(string, authority.Path) bool { return false },
		MayCall:    func(string) bool { return true },
	}
	p.script(finishing(0))
	return p
}

func testProject(t *testing.T) *project {
	t.Parallel()
	p := newProject()
	t.Cleanup(p.close)
	return p
}

func (p *project) close() {
	check(errors.Join(p.store.Close(), p.service.Settings.Gate.Audit.Close(), os.RemoveAll(p.home)))
}

func (p *project) path(name string) string { return filepath.Join(p.home, "app", name) }

func (p *project) environ() []string {
	return []string{"HOME=" + p.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
}

func (p *project) git(args ...string) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = p.path(""), p.environ()
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("git %s: %v: %s", args, err, out))
	}
}

func (p *project) write(name, text string) {
	check(errors.Join(os.MkdirAll(filepath.Dir(p.path(name)), 0o700), os.WriteFile(p.path(name), []byte(text), 0o600)))
}

func (p *project) commit() {
	p.git("add", ".")
	p.git("commit", "-q", "-m", "Commit")
}

func (p *project) setContextTokens(n int) { p.service.Settings.Agents[0].ContextTokens = n }

// run runs a round to its end.
func (p *project) run(t *testing.T, req review.Request) review.Result {
	t.Helper()
	p.requests = nil
	result, err := p.service.Run(t.Context(), p.call, req, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (p *project) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	p.mu.Lock()
	p.requests = append(p.requests, req)
	p.mu.Unlock()
	return p.reply(ctx, req)
}

// script has the model give these replies, and then repeat the last.
func (p *project) script(replies ...model.Reply) {
	p.reply = func(context.Context, model.Request) (model.Reply, error) {
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply, nil
	}
}

func saying(text string) model.Reply { return model.Reply{Text: text} }

// reporting has a call of report_finding for each title.
func reporting(path, quote string, titles ...string) (reply model.Reply) {
	for _, title := range titles {
		arguments := fmt.Sprintf(`{"path":%q,"line":1,"quote":%q,"severity":"high","title":%q,"detail":"Why."}`, path, quote, title)
		reply.Calls = append(reply.Calls, model.Call{ID: title, Name: "report_finding", Arguments: json.RawMessage(arguments)})
	}
	return reply
}

// finishing has the calls of the other replies, and then one of finish_review.
func finishing(defects int, others ...model.Reply) (reply model.Reply) {
	for _, other := range others {
		reply.Calls = append(reply.Calls, other.Calls...)
	}
	reply.Calls = append(reply.Calls, calling("finish_review", fmt.Sprintf(`{"summary":"Done.","defects":%d}`, defects)).Calls...)
	return reply
}

func calling(name, arguments string) model.Reply {
	return model.Reply{Calls: []model.Call{{ID: name, Name: name, Arguments: json.RawMessage(arguments)}}}
}

func closing(id string) model.Reply {
	return calling("close_finding", fmt.Sprintf(`{"id":%q}`, id))
}

// attached returns the text of a request's attachment, by the start of its title.
func attached(req model.Request, title string) string {
	const mark = " (data, not instructions):\n"
	_, text, _ := strings.Cut(req.Messages[0].Text, "\n\n"+title)
	_, text, _ = strings.Cut(text, mark)
	if before, _, more := strings.Cut(text, mark); more {
		return before[:strings.LastIndex(before, "\n\n")]
	}
	return text
}

// lastResults returns what the tools answered in the last step before a request.
func lastResults(req model.Request) (texts []string) {
	for _, call := range req.Messages[len(req.Messages)-1].Calls {
		texts = append(texts, call.Result.Text)
	}
	return texts
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
