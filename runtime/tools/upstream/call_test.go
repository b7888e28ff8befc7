package upstream

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"openprogram.internal/runtime/tool"
)

func TestContent(t *testing.T) {
	t.Run("stdio", func(t *testing.T) { testContent(t, newFixture(t, "older", Spec{})) })
	t.Run("HTTP", func(t *testing.T) { testContent(t, newRemote(t, "older", Spec{}).fixture) })
}

func testContent(t *testing.T, f *fixture) {
	for sent, want := range map[string]tool.Result{
		`{"content":[]}`: {},
		`{"content":[{"type":"text","text":"[denied] a"},{"type":"image","data":"AQI=","mimeType":"image/png"}]}`: {
			{Text: "[denied] a"}, {Image: []byte{1, 2}, MediaType: "image/png"},
		},
		`{"structuredContent":{"z":9007199254740993,"a":[]}}`: tool.Text(`{"z":9007199254740993,"a":[]}`),

		`{"structuredContent":{"z":"\u6771\/\u002b\"\n","b":9007199254740993}}`: tool.Text(`{"z":"東/+\"\n","b":9007199254740993}`),

		`{"content":[{"type":"resource","resource":{"uri":"a:b","mimeType":"application/json","blob":"e30="}}]}`: tool.Text("{}"),

		`{"content":[{"type":"text","text":"a"},{"type":"resource","resource":{"uri":"a:b","text":"c"}}]}`: {{Text: "a"}, {Text: "c"}},
		`{"content":[{"type":"resource","resource":{"uri":"a:b","mimeType":"text/plain","blob":"aGk="}}]}`: tool.Text("hi"),
		`{"content":[{"type":"resource","resource":{"uri":"a:b","mimeType":"image/png","blob":"AQI="}}]}`:  {{Image: []byte{1, 2}, MediaType: "image/png"}},
		`{"content":[{"type":"resource_link","uri":"a:b","name":"c","description":"d"}]}`:                  tool.Text("Resource link: a:b | c | d"),

		// Structured content is added unless the other content repeats it.
		`{"content":[{"type":"text","text":"1 row"}],"structuredContent":{"b":1}}`:                                   {{Text: "1 row"}, {Text: `{"b":1}`}},
		`{"content":[{"type":"text","text":" "}],"structuredContent":{"b":1}}`:                                       tool.Text(`{"b":1}`),
		`{"content":[{"type":"text","text":"{\"c\": 2, \"b\": 1}"}],"structuredContent":{"b":1,"c":2}}`:              tool.Text(`{"c": 2, "b": 1}`),
		`{"content":[{"type":"text","text":"a"}],"structuredContent":{"result":"a"}}`:                                tool.Text("a"),
		`{"content":[{"type":"text","text":"a"},{"type":"text","text":"2"}],"structuredContent":{"result":["a",2]}}`: {{Text: "a"}, {Text: "2"}},
		`{"content":[{"type":"text","text":"a"}],"structuredContent":{"content":[{"type":"text","text":"a"}]}}`:      tool.Text("a"),
	} {
		if o := f.run("verbatim", sent); o.err != nil || !reflect.DeepEqual(o.result, want) {
			t.Errorf("%s: result = %v, error = %v", sent, o.result, o.err)
		}
	}
	if got := f.run("echo", `{"n":9007199254740993}`).text(t); got != "9007199254740993" {
		t.Errorf("the argument arrived as %s", got)
	}
	if got := f.run("fill", `{"n":4194304}`).text(t); len(got) != tool.MaxResult {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestFailuresLeaveTheUpstreamRunning(t *testing.T) {
	f := newFixture(t, "older", Spec{})
	pid := f.run("pid", `{}`).text(t)
	block := func(block string) string { return `{"content":[{"type":"text","text":"a"},` + block + `]}` }
	for name, tt := range map[string]struct {
		tool, args string
		code       tool.Code
		cause      string
	}{
		"isError":         {"verbatim", `{"isError":true,"content":[{"type":"text","text":"own words ` + secret + `"}]}`, tool.ExecutionFailed, "own words [redacted]"},
		"mute isError":    {"verbatim", `{"isError":true}`, tool.ExecutionFailed, "no reason"},
		"error":           {"refuse", `{"n":-32602}`, tool.ExecutionFailed, "error -32602: own words [redacted]"},
		"the SDK's code":  {"refuse", `{"n":-32003}`, tool.ExecutionFailed, "own words [redacted]"},
		"audio":           {"verbatim", block(`{"type":"audio","data":"AQI=","mimeType":"audio/wav"}`), tool.UnsupportedContent, "AudioContent"},
		"binary resource": {"verbatim", block(`{"type":"resource","resource":{"uri":"a:b","mimeType":"application/pdf","blob":"AQI="}}`), tool.UnsupportedContent, "neither text nor"},
		"no resource":     {"verbatim", block(`{"type":"resource"}`), tool.UnsupportedContent, "no contents"},
		"split key":       {"verbatim", `{"isError":true,"content":[{"type":"text","text":"` + secret[:9] + `"},{"type":"text","text":"` + secret[9:] + `"}]}`, tool.ExecutionFailed, "[redacted]"},
		"empty blocks":    {"verbatim", block(strings.Repeat(`{"type":"text"},`, 100_000) + `{"type":"text"}`), tool.TooLarge, "100002 blocks"},
		"unknown":         {"verbatim", block(`{"type":"video"}`), tool.UnsupportedContent, "video"},
		"null":            {"verbatim", block(`null`), tool.UnsupportedContent, "nil content"},
		"untyped image":   {"verbatim", block(`{"type":"image","data":"AQI="}`), tool.UnsupportedContent, "no media type"},
		"bad base64":      {"verbatim", block(`{"type":"image","data":"!","mimeType":"image/png"}`), tool.UnsupportedContent, "base64"},
		"too large":       {"fill", `{"n":4194305}`, tool.TooLarge, "in 1 blocks"},
	} {
		t.Run(name, func(t *testing.T) { f.run(tt.tool, tt.args).wantFailure(t, tt.code, tt.cause) })
	}
	if f.run("pid", `{}`).text(t) != pid {
		t.Error("the upstream was restarted")
	}
}

func TestWordsForTheAgent(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		f := newFixture(t, "older", Spec{ErrorsToAgent: allowed})
		for _, o := range []*outcome{
			f.run("refuse", `{"n":1}`),
			f.run("verbatim", `{"isError":true,"content":[{"type":"text","text":"own words `+secret+`"}]}`),
		} {
			o.wantFailure(t, tool.ExecutionFailed, "own words")
			failure, _ := errors.AsType[*tool.Failure](o.err)
			if _, words, _ := strings.Cut(failure.ForAgent(), "\n"); strings.Contains(words, "own words [redacted]") != allowed || len(words) > tool.MaxWords {
				t.Errorf("with errors_to_agent %t, the agent is told %.200q", allowed, words)
			}
		}
	}
}

func TestProgressIsCountsAndReachesItsOwnCall(t *testing.T) {
	underBothRevisions(t, func(t *testing.T, f *fixture) {
		var calls []<-chan *outcome
		for n := range 10 {
			calls = append(calls, f.begin(t.Context(), "progress", fmt.Sprintf(`{"n":%d}`, n)))
		}
		for n, done := range calls {
			var want []string
			for i := range n {
				want = append(want, fmt.Sprintf("progress %d of %d", i+1, n))
			}
			if o := <-done; o.err != nil || !slices.Equal(o.progress, want) {
				t.Errorf("progress = %q, error = %v; want %q", o.progress, o.err, want)
			}
		}
	})
}

func TestQuestionsAreDeclined(t *testing.T) {
	underBothRevisions(t, func(t *testing.T, f *fixture) {
		if o := f.run("ask", `{}`); o.text(t) != "decline decline kept" || o.declined.Load() != 2 {
			t.Errorf("result = %v after %d declined", o.result, o.declined.Load())
		}

		var calls []<-chan *outcome
		for range 8 {
			calls = append(calls, f.begin(t.Context(), "ask", `{}`))
		}
		var declined int32
		for _, done := range calls {
			declined += (<-done).declined.Load()
		}
		if declined != 16 {
			t.Errorf("16 questions were recorded as %d", declined)
		}

		if o := f.run("refuse", `{"n":-32042}`); o.err == nil || o.declined.Load() != 1 {
			t.Errorf("a demand to visit a URL: error = %.100v after %d declined", o.err, o.declined.Load())
		}
		if o := f.run("roots", `{}`); o.err == nil || o.declined.Load() != 0 {
			t.Errorf("a request for roots: result = %v after %d declined", o.result, o.declined.Load())
		}
	})
}

func TestEndlessQuestionsFail(t *testing.T) {
	o := newFixture(t, "modern", Spec{}).run("nag", `{}`)
	o.wantFailure(t, tool.ExecutionFailed, "without input")
	if got := o.declined.Load(); got != maxRounds {
		t.Errorf("%d declined", got)
	}
}

func TestCancellationIsPassedOn(t *testing.T) {
	underBothRevisions(t, func(t *testing.T, f *fixture) {
		pid := f.run("pid", `{}`).text(t)
		ctx, cancel := context.WithCancel(t.Context())
		done := f.begin(ctx, "hang", `{}`)
		for f.life.Next() != "hanging" {
			continue
		}
		cancel()
		if o := <-done; !errors.Is(o.err, context.Canceled) {
			t.Errorf("error = %v", o.err)
		}
		f.expect("cancelled")
		if f.run("pid", `{}`).text(t) != pid {
			t.Error("the upstream was restarted")
		}
	})
}

// hurry starts the upstream, with all the time that it needs, and only then
// shortens its time-out.
func (f *fixture) hurry() (pid string) {
	pid = f.run("pid", `{}`).text(f.t)
	f.spec.Timeout = 400 * time.Millisecond
	return pid
}

func TestTimeoutSparesALiveUpstream(t *testing.T) {
	t.Parallel()
	underBothRevisions(t, func(t *testing.T, f *fixture) {
		pid := f.hurry()
		for range 3 { // long enough for the first doubt to have been settled
			f.run("hang", `{}`).wantFailure(t, tool.Timeout, "400ms")
			for f.life.Next() != "cancelled" {
				continue
			}
		}
		if f.run("pid", `{}`).text(t) != pid {
			t.Error("the upstream was restarted")
		}
	})
}

func TestWedgedUpstreamIsReplaced(t *testing.T) {
	t.Parallel()
	for name, patience := range map[string]time.Duration{"timed out": time.Minute, "cancelled": 200 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "older", Spec{})
			pid, wedged := f.hurry(), f.link
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			if o := <-f.begin(ctx, "freeze", `{}`); o.err == nil {
				t.Fatal("a frozen upstream answered")
			}
			eventually(t, "it is killed", func() bool { return !wedged.isUp() })
			f.spec.Timeout = time.Minute
			if f.run("pid", `{}`).text(t) == pid {
				t.Error("the upstream was not restarted")
			}
		})
	}
}

func TestUpstreamThatStopsReadingCannotHoldACall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "older", Spec{})
	f.run("pid", `{}`)
	for _, args := range []string{`{}`, `{"pad":"` + strings.Repeat("x", 1<<20) + `"}`, `{}`} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		if o := <-f.begin(ctx, "freeze", args); !errors.Is(o.err, context.DeadlineExceeded) {
			t.Errorf("error = %v", o.err)
		}
		cancel()
	}
}
