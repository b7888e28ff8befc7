package command

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/child/childtest"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/runtime/tools/external"
)

const secret = "sk-0123456789abcdef"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTool(t *testing.T, spec Spec) *tool.Tool {
	return New(spec, external.Host{
		Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "OPENPROGRAM_MCP_TOKEN=" + secret, "OTHER=1"},
		Secrets: redact.New(secret),
		Log:     slog.New(slog.DiscardHandler),
	})
}

func newCall(args string) *tool.Call {
	return &tool.Call{Arguments: json.RawMessage(args), Progress: func(tool.Event) {}}
}

func sh(script string, args ...string) []string { return append([]string{"sh", "-c", script}, args...) }

func codeOf(err error) tool.Code {
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		return failure.Code()
	}
	return ""
}

func TestDefaults(t *testing.T) {
	got := newTool(t, Spec{Argv: []string{"git", "diff", "{to}", "{from}..{to}"}})
	schema, _ := json.Marshal(got.Schema)
	const want = `{"type":"object","properties":{"to":{"type":"string"},"from":{"type":"string"}},"additionalProperties":false}`
	if string(schema) != want || !got.External || got.Capability != authority.ProcessExec || got.PathArgs != nil {
		t.Errorf("tool = %+v with schema %s", got, schema)
	}
}

func TestWordsForTheAgent(t *testing.T) {
	script := sh(`yes é | head -n 3000; echo "last out"; yes | head -n 3000 >&2; echo "bad key $1" >&2; exit 3`, "sh", secret)
	run := func(spec Spec) *tool.Failure {
		_, err := newTool(t, spec).Run(t.Context(), newCall(`{}`))
		failure, ok := errors.AsType[*tool.Failure](err)
		if !ok {
			t.Fatalf("error = %v", err)
		}
		return failure
	}
	if failure := run(Spec{Argv: script}); failure.ForAgent() != failure.Public() {
		t.Errorf("unasked, the agent is told %q", failure.ForAgent())
	}
	failure := run(Spec{Argv: script, ErrorsToAgent: true})
	public, words, _ := strings.Cut(failure.ForAgent(), "\n")
	want := regexp.MustCompile(`(?s)^exit status 3; stderr: ….*bad key \[redacted\]; stdout: ….*last out$`)
	if public != failure.Public() || len(words) > tool.MaxWords || !want.MatchString(words) {
		t.Errorf("the agent is told %q", failure.ForAgent())
	}
}

func TestSuccess(t *testing.T) {
	for name, tt := range map[string]struct {
		spec Spec
		want string
	}{
		"no shell":      {Spec{Argv: []string{"echo", "{a}", "{b}"}}, "$HOME; *\n"},
		"empty stdin":   {Spec{Argv: sh("cat; test ! -p /dev/stdin")}, ""},
		"stdout alone":  {Spec{Argv: sh("echo out; head -c 200000 /dev/zero >&2")}, "out\n"},
		"valid UTF-8":   {Spec{Argv: []string{"printf", `caf\351!`}}, "caf\uFFFD!"},
		"ok exit code":  {Spec{Argv: sh("echo none; exit 1"), OKExitCodes: []int{0, 1}}, "none\n"},
		"directory":     {Spec{Argv: []string{"pwd"}, Dir: "/usr"}, "/usr\n"},
		"environment":   {Spec{Argv: []string{"env"}, Env: map[string]string{"HOME": "/", "KEY": secret, "A": "b"}}, "A=b\nHOME=/\nPATH=/usr/bin:/bin\n"},
		"exactly 4 MiB": {Spec{Argv: sh("yes | head -c 4194304")}, strings.Repeat("y\n", tool.MaxResult/2)},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := newTool(t, tt.spec).Run(t.Context(), newCall(`{"a":"$HOME; *"}`))
			if err != nil || len(got) != 1 || got[0].Text != tt.want {
				t.Errorf("got %.200q, %v", got, err)
			}
		})
	}
}

func TestFailure(t *testing.T) {
	for name, tt := range map[string]struct {
		spec  Spec
		code  tool.Code
		cause string
	}{
		"exit status":     {Spec{Argv: sh("echo hint; echo bad " + secret + " >&2; exit 2")}, tool.ExecutionFailed, "exit status 2; stderr: bad [redacted]; stdout: hint"},
		"long complaint":  {Spec{Argv: sh("yes | head -c 999999 >&2; echo finale >&2; exit 1")}, tool.ExecutionFailed, "finale"},
		"zero is not ok":  {Spec{Argv: []string{"true"}, OKExitCodes: []int{1}}, tool.ExecutionFailed, "exit status 0"},
		"signal":          {Spec{Argv: sh("kill -9 $$")}, tool.ExecutionFailed, "signal: killed"},
		"missing program": {Spec{Argv: []string{"no-such-program"}}, tool.Unavailable, "no-such-program"},
		"invalid spec":    {Spec{Argv: sh("{huge}")}, tool.Unavailable, "is in code"},
		"empty spec":      {Spec{}, tool.Unavailable, "argv is empty"},
		"option":          {Spec{Argv: []string{"echo", "{dash}"}}, tool.InvalidValue, `"dash"`},
		"huge argument":   {Spec{Argv: []string{"echo", "{huge}"}}, tool.TooLarge, "too long"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newTool(t, tt.spec).Run(t.Context(), newCall(`{"dash":"-n","huge":"`+strings.Repeat("x", 2<<20)+`"}`))
			failure, ok := errors.AsType[*tool.Failure](err)
			if !ok || failure.Code() != tt.code || !strings.Contains(err.Error(), tt.cause) || len(err.Error()) > 5000 {
				t.Fatalf("error = %.300v, want %s with %q", err, tt.code, tt.cause)
			}
			if strings.Contains(failure.Public(), tt.cause) {
				t.Errorf("the caller would see %q", failure.Public())
			}
		})
	}
}

func TestGrandchildrenDie(t *testing.T) {
	for name, tt := range map[string]struct {
		then    string
		timeout time.Duration
		cancel  bool
		code    tool.Code
	}{
		"on exit":     {then: "exit"},
		"on cancel":   {then: "wait", cancel: true},
		"on time-out": {then: "wait", timeout: 500 * time.Millisecond, code: tool.Timeout},
		"on overflow": {then: "head -c 4194305 /dev/zero; wait", code: tool.TooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			life := childtest.NewLifeline(t)
			spec := Spec{Argv: sh(`trap "" TERM; exec 3>"$0"; sleep 100 & echo up >&3; `+tt.then, life.Path), Timeout: tt.timeout}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			command, done := newTool(t, spec), make(chan error, 1)
			go func() {
				_, err := command.Run(ctx, newCall(`{}`))
				done <- err
			}()
			life.Next()
			if tt.cancel {
				cancel()
			}
			life.End()
			if err := <-done; codeOf(err) != tt.code || tt.code == "" && !errors.Is(err, ctx.Err()) {
				t.Errorf("error = %v", err)
			}
		})
	}
}

func TestCancelledCallStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	// Trying to start it would make the error UNAVAILABLE.
	if _, err := newTool(t, Spec{Argv: []string{"no-such-program"}}).Run(ctx, newCall(`{}`)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestProgressIsCounts(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var last string
	call := newCall(`{}`)
	call.Progress = func(e tool.Event) {
		if last = e.String(); !strings.Contains(last, " 0 bytes") {
			cancel()
		}
	}
	_, err := newTool(t, Spec{Argv: sh("echo words; sleep 60")}).Run(ctx, call)
	if !errors.Is(err, context.Canceled) || !regexp.MustCompile(`^running for \d+ s, 6 bytes of output$`).MatchString(last) {
		t.Errorf("progress = %q, error = %v", last, err)
	}
}
