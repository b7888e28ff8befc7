package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"openprogram.internal/runtime/internal/child/childtest"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

const secret = "sk-0123456789abcdef"

func TestMain(m *testing.M) {
	if lifeline := os.Getenv("PEER_LIFELINE"); lifeline != "" {
		runPeer(os.Args[1], lifeline)
		return
	}
	goleak.VerifyTestMain(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A fixture is a Server whose program is a peer.
type fixture struct {
	*Server
	t    *testing.T
	home string
	life *childtest.Lifeline
	log  logBuffer
}

func newFixture(t *testing.T, mode string, spec Spec) *fixture {
	f := &fixture{t: t, home: t.TempDir(), life: childtest.NewLifeline(t)}
	spec.Name, spec.Args = "up", []string{mode}
	if spec.Command == "" {
		spec.Command = must(os.Executable())
	}
	if spec.Env == nil {
		spec.Env = map[string]string{}
	}
	spec.Env["PEER_LIFELINE"], spec.Env["GORACE"] = f.life.Path, "atexit_sleep_ms=0"
	f.open(spec)
	return f
}

func (f *fixture) open(spec Spec) {
	f.Server = New(spec, external.Host{
		Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + f.home, "OPENPROGRAM_MCP_TOKEN=" + secret, "UNRELATED=1"},
		Secrets: redact.New(secret),
		Log:     slog.New(slog.NewTextHandler(&f.log, nil)),
	})
	f.t.Cleanup(f.Close)
}

// underBothRevisions runs a test against a peer that knows only initialize,
// and one that knows only server/discover, each on both wires.
func underBothRevisions(t *testing.T, test func(*testing.T, *fixture)) {
	for _, mode := range []string{"older", "modern"} {
		t.Run(mode, func(t *testing.T) { test(t, newFixture(t, mode, Spec{})) })
		t.Run(mode+" over HTTP", func(t *testing.T) { test(t, newRemote(t, mode, Spec{}).fixture) })
	}
}

// find returns nil if the upstream has no such tool.
func (f *fixture) find(bareName string) *tool.Tool {
	f.t.Helper()
	tools, err := f.Tools(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	if i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == "up__"+bareName }); i >= 0 {
		return tools[i]
	}
	return nil
}

type outcome struct {
	result   tool.Result
	err      error
	progress []string
	declined atomic.Int32
}

func (f *fixture) run(bareName, args string) *outcome {
	f.t.Helper()
	return <-f.begin(f.t.Context(), bareName, args)
}

func (f *fixture) begin(ctx context.Context, bareName, args string) <-chan *outcome {
	f.t.Helper()
	found, done, o := f.find(bareName), make(chan *outcome, 1), new(outcome)
	go func() {
		o.result, o.err = found.Run(ctx, &tool.Call{
			Arguments: json.RawMessage(args),
			Progress:  func(e tool.Event) { o.progress = append(o.progress, e.String()) },
			Declined:  func() { o.declined.Add(1) },
		})
		done <- o
	}()
	return done
}

func (o *outcome) text(t *testing.T) string {
	t.Helper()
	if o.err != nil || len(o.result) != 1 {
		t.Fatalf("result = %v, error = %v", o.result, o.err)
	}
	return o.result[0].Text
}

// wantFailure also checks that the cause is for the owner alone, and fit for the log.
func (o *outcome) wantFailure(t *testing.T, code tool.Code, cause string) {
	t.Helper()
	failure, ok := errors.AsType[*tool.Failure](o.err)
	if !ok || failure.Code() != code || !strings.Contains(failure.Error(), cause) || strings.Contains(failure.Public(), cause) {
		t.Fatalf("error = %.300v, want %s with the cause %q", o.err, code, cause)
	}
	if text := failure.Error(); len(text) > 5000 || strings.Contains(text, secret) {
		t.Errorf("%d bytes unfit for the log: %.300s", len(text), text)
	}
}

// expect waits for the peer to report these events.
func (f *fixture) expect(events ...string) {
	f.t.Helper()
	for _, want := range events {
		if got := f.life.Next(); got != want {
			f.t.Fatalf("event = %q, want %q", got, want)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A logBuffer blocks its writers for as long as a test holds its lock.
type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}
