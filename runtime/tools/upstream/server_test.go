package upstream

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"openprogram.internal/runtime/internal/child/childtest"
	"openprogram.internal/runtime/tool"
)

func TestStartsOnlyWhenNeeded(t *testing.T) {
	f := newFixture(t, "older", Spec{})
	f.Close()
	if _, err := f.Tools(t.Context()); !errors.Is(err, errClosed) {
		t.Errorf("after Close, error = %v", err)
	}
	if events := f.life.End(); len(events) > 0 {
		t.Errorf("events = %q", events)
	}
}

func TestStartsOnceThoughItsFirstCallerLeaves(t *testing.T) {
	f := newFixture(t, "slow", Spec{})
	ctx, cancel := context.WithCancel(t.Context())
	first := make(chan error)
	go func() {
		_, err := f.Tools(ctx)
		first <- err
	}()
	f.expect("waiting")
	var others sync.WaitGroup
	for range 16 {
		others.Go(func() {
			if tools, err := f.Tools(t.Context()); len(tools) == 0 {
				t.Errorf("no tools: %v", err)
			}
		})
	}
	cancel()
	if err := <-first; !errors.Is(err, context.Canceled) {
		t.Errorf("the first caller's error = %v", err)
	}
	must(0, os.WriteFile(filepath.Join(f.home, "go"), nil, 0o600))
	others.Wait()
	f.Close()
	if events := f.life.End(); !slices.Equal(events, []string{"started"}) {
		t.Errorf("events = %q", events)
	}
}

func TestStartErrorSaysWhy(t *testing.T) {
	t.Parallel()
	for mode, tt := range map[string]struct {
		spec Spec
		want []string
	}{
		"missing": {Spec{Command: "no-such-program"}, []string{"no-such-program", "absolute path"}},
		"broken":  {Spec{}, []string{"exit status 3", "cannot log in with [redacted]"}},
		"silent":  {Spec{StartTimeout: time.Second}, []string{"no answer within 1s", "waiting for a lock"}},
		"no list": {Spec{}, []string{"list tools", "no list today"}},
	} {
		t.Run(mode, func(t *testing.T) {
			f := newFixture(t, mode, tt.spec)
			_, err := f.Tools(t.Context())
			for _, want := range tt.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("error = %v, want %q in it", err, want)
				}
			}
			if _, again := f.Tools(t.Context()); !errors.Is(again, err) {
				t.Errorf("it was tried again at once: %v", again)
			}
			f.life.End()
		})
	}
}

func TestStartOutlastsTheTimeoutOfACall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "slow", Spec{Timeout: 50 * time.Millisecond})
	if _, err := f.Tools(t.Context()); err == nil {
		t.Fatal("it started too early")
	}
	f.expect("waiting")
	if _, err := f.Tools(t.Context()); err == nil || !strings.Contains(err.Error(), "may still be starting") {
		t.Errorf("error = %v", err)
	}
	must(0, os.WriteFile(filepath.Join(f.home, "go"), nil, 0o600))
	f.expect("started")
	eventually(t, "it is up", func() bool {
		_, err := f.Tools(t.Context())
		return err == nil
	})
}

func TestCallersWaitForAStartTimeoutThatIsSet(t *testing.T) {
	f := newFixture(t, "older", Spec{Timeout: time.Nanosecond, StartTimeout: time.Minute})
	if _, err := f.Tools(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRetryGoesOnWithoutItsCallers(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "not yet installed")
	f := newFixture(t, "slow", Spec{Command: program})
	_, failure := f.Tools(t.Context())
	if failure == nil {
		t.Fatal("started a missing program")
	}
	must(0, os.Symlink(must(os.Executable()), program))

	eventually(t, "a retry is left to itself", func() bool {
		if _, err := f.Tools(t.Context()); !errors.Is(err, failure) {
			t.Fatalf("a caller waited for the retry to end: %v", err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.loading != nil
	})
	must(0, os.WriteFile(filepath.Join(f.home, "go"), nil, 0o600))
	eventually(t, "it is up", func() bool {
		_, err := f.Tools(t.Context())
		return err == nil
	})
}

func TestCrashFailsCallsInFlightAndThenRestarts(t *testing.T) {
	f := newFixture(t, "older", Spec{})
	bystander := f.begin(t.Context(), "hang", `{}`)
	f.expect("started", "hanging")
	f.run("crash", `{}`).wantFailure(t, tool.Unavailable, "(exit status 7); stderr: out of memory")
	(<-bystander).wantFailure(t, tool.Unavailable, "exit status 7")
	if got := f.run("echo", `{"n":1}`).text(t); got != "1" {
		t.Errorf("after the restart, got %q", got)
	}
}

func TestEndlessLineIsRefused(t *testing.T) {
	f := newFixture(t, "older", Spec{})
	f.run("endless", `{}`).wantFailure(t, tool.TooLarge, "16 MiB")
	if got := f.run("echo", `{"n":1}`).text(t); got != "1" {
		t.Errorf("after the restart, got %q", got)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	t.Run("a stubborn group", func(t *testing.T) {
		f := newFixture(t, "stubborn", Spec{})
		done := f.begin(t.Context(), "hang", `{}`)
		f.expect("started", "hanging")
		f.Close()
		f.life.End()
		if o := <-done; o.err == nil {
			t.Errorf("result = %v", o.result)
		}
	})
	t.Run("a start under way", func(t *testing.T) {
		f := newFixture(t, "silent", Spec{})
		done := make(chan error)
		go func() {
			_, err := f.Tools(t.Context())
			done <- err
		}()
		f.expect("started")
		f.Close()
		f.life.End()
		if err := <-done; !errors.Is(err, errClosed) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestRestartsLeaveNoDescriptor(t *testing.T) {
	f := newFixture(t, "modern", Spec{})
	f.run("crash", `{}`)
	before := childtest.OpenFiles(t)
	for range 3 {
		f.run("crash", `{}`).wantFailure(t, tool.Unavailable, "exit status 7")
	}
	if after := childtest.OpenFiles(t); after > before {
		t.Errorf("open files went from %d to %d", before, after)
	}
}

func TestEnvironmentIsMinimal(t *testing.T) {
	got := newFixture(t, "older", Spec{Env: map[string]string{"OWN": "1", "KEY": secret}}).run("environ", `{}`).text(t)
	if !strings.Contains(got, "OWN=1") || strings.Contains(got, secret) || strings.Contains(got, "UNRELATED") {
		t.Errorf("environment = %s", got)
	}
}

func TestNoiseOnStdoutIsLogged(t *testing.T) {
	f := newFixture(t, "noisy", Spec{})
	f.run("pid", `{}`).text(t)
	eventually(t, "the banner is logged", func() bool { return strings.Contains(f.log.String(), `upstream=up stdout="Listening on stdio"`) })
}

func TestBannerWithNoNewline(t *testing.T) {
	f := newFixture(t, "unfinished banner", Spec{})
	f.run("pid", `{}`).text(t)
	eventually(t, "the banner is logged", func() bool { return strings.Contains(f.log.String(), `stdout="Ready {port: 1}`) })
}

func TestStderrIsBoundedAndNeverBlocks(t *testing.T) {
	f := newFixture(t, "older", Spec{Timeout: 20 * time.Second})
	f.log.Lock()
	o := f.run("chatter", `{"n":100000}`)
	f.Close()
	f.log.Unlock()
	o.text(t)

	eventually(t, "the loss is logged", func() bool { return strings.Contains(f.log.String(), "dropped_lines") })
	if log := f.log.String(); len(log) > 50_000 || strings.Contains(log, secret) || !strings.Contains(log, `stderr="key [redacted]"`) {
		t.Errorf("%d bytes of log: %.300s", len(log), log)
	}
}
