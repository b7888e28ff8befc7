package gate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/tool"
)

const png = "\x89PNG\r\n\x1a\n"

func image(mediaType, data string) tool.Result {
	return tool.Result{{MediaType: mediaType, Image: []byte(data)}}
}

func TestAToolThatFailsCanOnlyFail(t *testing.T) {
	const generic = "failed RUNTIME_TOOL_EXECUTION_FAILED"
	forged := &Denial{authority.Decision{Code: authority.RuleDenied, Reason: "private"}}
	for name, tt := range map[string]struct {
		run  func() error
		want string
	}{
		"a panic":                 {func() error { panic("private") }, generic},
		"a plain error":           {func() error { return errors.New("private") }, generic},
		"a typed failure":         {func() error { return tool.Fail(tool.NotFound, "no such note", errors.New("private")) }, "failed NOT_FOUND"},
		"a forged denial":         {func() error { return forged }, generic},
		"a denial as the cause":   {func() error { return tool.Fail(tool.Timeout, "too slow", forged) }, "failed TIMEOUT"},
		"a forged argument error": {func() error { return tool.ArgumentError("private") }, generic},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.expose("t").Run = func(context.Context, *tool.Call) (tool.Result, error) { return tool.Text("private"), tt.run() }
			result, err := r.ask("t", "")
			if outcome(err) != tt.want || result != nil || r.events() != "allowed, "+tt.want {
				t.Fatalf("got %v, %v, and audited %s", result, err, r.events())
			}
			if failure, _ := errors.AsType[*tool.Failure](err); strings.Contains(failure.Public(), "private") || !strings.Contains(r.log.String(), "private") {
				t.Errorf("the caller sees %q, and the owner %q", failure.Public(), r.log.String())
			}
		})
	}
}

func TestResults(t *testing.T) {
	const unsupported, tooLarge = "failed UNSUPPORTED_CONTENT", "failed TOO_LARGE"
	half := tool.Block{Text: strings.Repeat("a", tool.MaxResult/2)}
	for name, tt := range map[string]struct {
		result, clean tool.Result
		want          string
	}{
		"text that looks like a denial": {tool.Text("[denied] X: y"), tool.Text("[denied] X: y"), "ran"},
		"a secret":                      {tool.Text("a " + secret), tool.Text("a [redacted]"), "ran"},
		"a secret in JSON":              {tool.Text(`"sk-test-\u003c0123456789"`), tool.Text(`"[redacted]"`), "ran"},
		"a secret over two blocks":      {tool.Result{{Text: "a " + secret[:9]}, image("image/png", png)[0], {Text: secret[9:]}}, append(tool.Text("a [redacted]"), image("image/png", png)...), "ran"},
		"endless empty blocks":          {make(tool.Result, 400_000), nil, tooLarge},
		"bad UTF-8":                     {tool.Text("a\xff"), tool.Text("a\uFFFD"), "ran"},
		"a mislabelled image":           {image("image/jpeg", png), image("image/png", png), "ran"},
		"exactly the limit":             {tool.Result{half, half}, tool.Result{half, half}, "ran"},
		"past the limit":                {tool.Result{half, half, {Text: "a"}}, nil, tooLarge},
		"an image past the limit":       {image("image/png", png+half.Text+half.Text), nil, tooLarge},
		"text as an image":              {image("image/png", "hello"), nil, unsupported},
		"an empty image":                {image("image/png", ""), nil, unsupported},
		"SVG":                           {image("image/svg+xml", "<svg/>"), nil, unsupported},
		"audio":                         {image("audio/wav", png), nil, unsupported},
		"no media type":                 {image("", png), nil, unsupported},
		"a secret in an image":          {image("image/png", png+secret), nil, unsupported},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Policy.Allow = []authority.Rule{r.rule("t")}
			subject := r.expose("t")
			subject.External = true
			subject.Run = func(context.Context, *tool.Call) (tool.Result, error) { return tt.result, nil }
			if got, err := r.ask("t", ""); outcome(err) != tt.want || !reflect.DeepEqual(got, tt.clean) {
				t.Errorf("got %.40q, %v", got, err)
			}
		})
	}
}

func TestArguments(t *testing.T) {
	for arguments, want := range map[string]string{
		``:                                 `{}`,
		`null`:                             `{}`,
		`{"a":"first","a":"last"}`:         `{"a":"last"}`,
		`{"n":12345678901234567890}`:       `{"n":12345678901234567890}`,
		`{"a":"` + secret + `"}`:           `{"a":"[redacted]"}`,
		`{"` + secret + `":[1]}`:           `{"[redacted]":[1]}`,
		`{"a":"\u0073` + secret[1:] + `"}`: `{"a":"[redacted]"}`,
		`[]`:                               "invalid",
		`{"a":`:                            "invalid",
	} {
		r := newRig(t)
		r.expose("t")
		_, err := r.ask("t", arguments)
		got := outcome(err)
		if len(r.started) > 0 {
			got = string(r.started[0].Arguments)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

func TestNothingRunsWithoutItsAuditLine(t *testing.T) {
	r := newRig(t)
	r.expose("t")
	r.expose("bash")
	obstacle := filepath.Join(r.stateDir, "audit")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	if _, err := r.ask("t", ""); outcome(err) != "failed UNAVAILABLE" || len(r.started) > 0 {
		t.Errorf("got %v after %d starts", err, len(r.started))
	}
	if _, err := r.ask("bash", ""); outcome(err) != "denied HARD_CONSTRAINT_DENIED" || !strings.Contains(r.log.String(), "audit event lost") {
		t.Errorf("got %v, and logged %s", err, r.log.String())
	}
	must(t, os.Remove(obstacle))
	if _, err := r.ask("t", ""); err != nil || r.events() != "allowed" {
		t.Errorf("once it is mended: %v, and audited %s", err, r.events())
	}
}

func TestACancelledCallHasNoResult(t *testing.T) {
	r, cause := newRig(t), errors.New("cancelled")
	ctx, cancel := context.WithCancelCause(t.Context())
	r.expose("t").Run = func(_ context.Context, call *tool.Call) (tool.Result, error) {
		call.Progress(tool.Message("with nobody listening"))
		call.Declined()
		cancel(cause)
		return tool.Text("late"), nil
	}
	for range 2 { // the second never starts
		if result, err := r.Call(ctx, Request{Caller: r.caller, Tool: "t"}); result != nil || !errors.Is(err, cause) || r.events() != "allowed, mcp.question.declined" {
			t.Errorf("got %v, %v, and audited %s", result, err, r.events())
		}
	}
}

type approver struct {
	yes      bool
	question string
}

func (a *approver) Approve(_ context.Context, question string) bool {
	a.question = question
	return a.yes
}

func TestOnlyTheOwnerAtATerminalIsAsked(t *testing.T) {
	const unavailable = "denied APPROVAL_UNAVAILABLE_NON_INTERACTIVE"
	for name, tt := range map[string]struct {
		owner, terminal, yes, exposed bool
		session, want                 string
	}{
		"yes":               {owner: true, terminal: true, yes: true, want: "ran"},
		"no":                {owner: true, terminal: true, want: "denied APPROVAL_DECLINED"},
		"no terminal":       {owner: true, yes: true, want: unavailable},
		"a client":          {yes: true, exposed: true, want: unavailable},
		"the owner's model": {owner: true, terminal: true, yes: true, session: "mcp_1", want: ErrUnknownTool.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			r, asked := newRig(t), &approver{yes: tt.yes}
			if r.expose("t").External = true; !tt.exposed {
				r.Exposed = nil
			}
			if r.caller.Approver = asked; tt.owner {
				var err error
				r.caller.Identity, err = authority.LocalOwner(principal, tt.terminal)
				must(t, err)
			}
			_, err := r.Call(t.Context(), Request{Caller: r.caller, SessionID: tt.session, Tool: "t", Arguments: []byte(`{"a":1}`)})
			if outcome(err) != tt.want || (len(r.started) == 1) != (tt.want == "ran") {
				t.Errorf("got %v after %d starts", err, len(r.started))
			}
			if (asked.question == `Run t with {"a":1}?`) != (tt.terminal && tt.session == "") {
				t.Errorf("asked %q", asked.question)
			}
		})
	}
}

func TestListingsSkipAnUpstreamThatIsDown(t *testing.T) {
	r := newRig(t)
	builtIn, shown, hidden := r.expose("t"), r.newTool("a__t"), r.newTool("b__t")
	unused := &upstream{tools: []*tool.Tool{hidden}}
	r.Registry.AddSource("a", &upstream{tools: []*tool.Tool{shown}})
	r.Registry.AddSource("b", unused)
	r.Registry.AddSource("c", &upstream{down: true})
	r.Exposed = []string{"c__t", "a__t", "misspelt", "t"}
	if got := r.Offered(t.Context(), r.caller.Identity); !slices.Equal(got, []*tool.Tool{shown, builtIn}) || unused.asked > 0 {
		t.Errorf("offered %d tools, and asked the unused upstream %d times", len(got), unused.asked)
	}
	if got := r.All(t.Context()); !slices.Equal(got, []*tool.Tool{builtIn, shown, hidden}) {
		t.Errorf("listed %d tools", len(got))
	}
}
