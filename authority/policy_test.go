package authority

import (
	"slices"
	"strings"
	"testing"
)

// external is a call to a tool of the upstream "up" that a caller could hold.
func external(bareName string, paths ...string) Call {
	return Call{Tool: "up__" + bareName, BareName: bareName, Capability: Reply, External: true, Paths: at(paths...)}
}

func builtin(name string) Call {
	return Call{Tool: name, BareName: name, Capability: MemoryRead}
}

// The call starts out failing every step, and each mend uncovers the next.
func TestChecksAreMadeInOrder(t *testing.T) {
	caller, _, _ := identities(t)
	call := external("read", "/src/.env")
	call.Capability = FSRead
	p := Policy{Deny: rules(t, "up__read(/src/**)"), Ask: rules(t, "up__read(*.go)"), Allow: rules(t, "up__read")}
	steps := []struct {
		verdict Verdict
		code    Code
		rule    string
		next    func()
	}{
		{Refuse, "HARD_CONSTRAINT_DENIED", "", func() { call.Paths = at("/src/main.go") }},
		{Refuse, "AUTHORITY_CAPABILITY_DENIED", "", func() { call.Capability = MemoryRead }},
		{Refuse, "PERMISSION_RULE_DENY", "up__read(/src/**)", func() { p.Deny = nil }},
		{Refuse, "APPROVAL_UNAVAILABLE_NON_INTERACTIVE", "up__read(*.go)", func() { p.Ask = nil }},
		{Run, "", "up__read", func() { p.Allow = nil }},
		{Refuse, "APPROVAL_UNAVAILABLE_NON_INTERACTIVE", "", func() { call.External = false }},
		{Run, "", "", func() {}},
	}
	for i, step := range steps {
		got := p.Decide(caller, call)
		if got.Verdict != step.verdict || got.Code != step.code || got.Rule != step.rule {
			t.Errorf("step %d: got %+v, want %v %q by %q", i, got, step.verdict, step.code, step.rule)
		}
		if (got.Reason != "") != (got.Verdict == Refuse) || strings.Contains(got.Reason, "/src") {
			t.Errorf("step %d: the reason is %q", i, got.Reason)
		}
		step.next()
	}
}

func TestMissingCapabilityIsNamed(t *testing.T) {
	caller, _, _ := identities(t)
	got := new(Policy).Decide(caller, Call{Tool: "make", BareName: "make", Capability: ProcessExec})
	if got.Code != CapabilityDenied || !strings.Contains(got.Reason, "process.exec") {
		t.Errorf("got %+v", got)
	}
}

func TestWhoIsAsking(t *testing.T) {
	caller, owner, script := identities(t)
	p := Policy{Deny: rules(t, "denied"), Ask: rules(t, "asked"), Allow: rules(t, "up__bash", "asked")}
	const ran, asked Code = "ran", "asked"
	tests := []struct {
		call                          Call
		caller, owner, script, nobody Code
	}{
		{builtin("plain"), ran, ran, ran, CapabilityDenied},
		{builtin("denied"), RuleDenied, RuleDenied, RuleDenied, CapabilityDenied},
		{builtin("asked"), ApprovalUnavailable, asked, ApprovalUnavailable, CapabilityDenied},
		{external("unruled"), ApprovalUnavailable, asked, ApprovalUnavailable, CapabilityDenied},
		{external("bash"), HardConstraintDenied, ran, ran, HardConstraintDenied},
		{Call{Tool: "promote", Capability: MemoryTrustedPromote}, CapabilityDenied, ran, ran, CapabilityDenied},
		{Call{Tool: "unlabelled"}, CapabilityDenied, CapabilityDenied, CapabilityDenied, CapabilityDenied},
	}
	for _, tt := range tests {
		for who, want := range map[Identity]Code{caller: tt.caller, owner: tt.owner, script: tt.script, {}: tt.nobody} {
			d := p.Decide(who, tt.call)
			if got := (map[Verdict]Code{Run: ran, AskOwner: asked, Refuse: d.Code})[d.Verdict]; got != want {
				t.Errorf("%s by %+v: got %s, want %s", tt.call.Tool, who, got, want)
			}
		}
	}
}

func TestHardConstraints(t *testing.T) {
	caller, _, _ := identities(t)
	linked := func(call Call, named, resolved string) Call {
		call.Paths = []Path{{Named: named, Real: resolved}}
		return call
	}
	refused := []Call{
		external("read", "/state/mcp_server_token"), external("read", "/src/a", "/src/.git/config"), external("read", ""),
		linked(external("read"), "/src/link", "/src/.env"), linked(external("read"), "/src/.env", "/src/plain"),
		linked(external("write"), "/work/link", "/etc/motd"), external("write", "/work/.git/hooks/pre-commit"),
		builtin("bash"),
	}
	passed := []Call{
		external("bashful"), external("worktree"), external("read"), external("read", "/src/a", "/"),
		linked(external("write"), "/link", "/work/a"),
	}
	for name := range strings.FieldsSeq("bash exec shell execute_code process worktree_add Bash WORKTREE_ADD") {
		refused = append(refused, external(name), external(name, "/work/a"))
	}
	for name := range strings.FieldsSeq("write write_file edit edit_file move_file apply_patch Write") {
		refused = append(refused, external(name), external(name, ""), external(name, "/work-2/a"),
			external(name, "/WORK/a"), external(name, "/work/a", "/etc/a"))
		passed = append(passed, external(name, "/work/a", "/also/b/c"))
	}
	decide := func(call Call) Decision {
		p := Policy{Allow: rules(t, call.Tool), WorkingDirs: []string{"/work", "/also"}, Protected: Protect("/state")}
		return p.Decide(caller, call)
	}
	for _, call := range refused {
		if got := decide(call); got.Verdict != Refuse || got.Code != HardConstraintDenied {
			t.Errorf("%+v: got %+v", call, got)
		}
	}
	for _, call := range passed {
		if got := decide(call); got.Verdict != Run {
			t.Errorf("%+v: got %+v", call, got)
		}
	}
	if got := new(Policy).Decide(caller, external("write", "/work/a")); got.Code != HardConstraintDenied {
		t.Errorf("with no working directories: got %+v", got)
	}
}

func TestRestricts(t *testing.T) {
	p := Policy{Deny: rules(t, "read(/denied/**)"), Ask: rules(t, "read(/asked/**)"), Allow: rules(t, "read")}
	for name, want := range map[string]bool{"/denied/a": true, "/asked/a": true, "": true, "/open/a": false} {
		if path := at(name)[0]; p.Restricts("read", path) != want || p.Restricts("list", path) {
			t.Errorf("%q: read %v, list %v", name, p.Restricts("read", path), p.Restricts("list", path))
		}
	}
}

func TestBestCase(t *testing.T) {
	caller, _, _ := identities(t)
	p := Policy{
		Deny:      rules(t, "up__a(/d/**)", "up__b"),
		Ask:       rules(t, "up__a(*.go)", "up__c"),
		Allow:     rules(t, "up__a(wiki/**)", "up__b(wiki/**)", "up__c", "up__e"),
		Protected: Protect("/state"),
	}
	tests := []struct {
		call       Call
		code       Code
		conditions []string
	}{
		{external("a"), "", []string{"deny up__a(/d/**)", "ask up__a(*.go)", "allow up__a(wiki/**)"}},
		{external("b"), RuleDenied, []string{"allow up__b(wiki/**)"}},
		{external("c"), ApprovalUnavailable, nil},
		{external("d"), ApprovalUnavailable, nil},
		{external("e"), "", nil},
		{external("e", "/state/x"), HardConstraintDenied, nil},
	}
	for _, tt := range tests {
		best, conditions := p.BestCase(tt.call.Tool)
		if got := best.Decide(caller, tt.call); got.Code != tt.code || !slices.Equal(conditions, tt.conditions) {
			t.Errorf("%s: got %+v if %q, want %q if %q", tt.call.Tool, got, conditions, tt.code, tt.conditions)
		}
	}
	if got := p.Decide(caller, external("a")); got.Code != RuleDenied {
		t.Errorf("BestCase changed the policy: got %+v", got)
	}
}
