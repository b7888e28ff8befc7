package gate

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"openprogram.internal/authority"
	"openprogram.internal/authority/audit"
	"openprogram.internal/runtime/tool"
)

// A setting is one tool and all that the owner has said about it.
type setting struct {
	bareName, kind                   string // "built in", "command" or "upstream"
	capability                       authority.Capability
	exposed, registered, down, nests bool
	takesPaths, hasWorkingDir        bool
	deny, ask, allow                 string // "", "always", or a directory
}

// A place is a path argument, with the truth about it.
type place struct {
	arg, namedIn, liesIn string // the directories are "" if it cannot be determined
	protected            bool
}

func places() []place {
	return []place{
		{"@/work/a", "work", "work", false},
		{"@/other/a", "other", "other", false},
		{"@/work/../other/a", "other", "other", false},
		{"@/work/out/a", "work", "other", false},
		{"@/work/.ENV", "work", "work", true},
		{"@/work/innocent", "work", "state", true},
		{"work/a", "", "", false},
	}
}

func anySetting(t *rapid.T) setting {
	usually := func(label string) bool { return rapid.IntRange(0, 7).Draw(t, label) != 5 }
	restriction := rapid.SampledFrom([]string{"", "", "", "", "work", "other", "always"})
	return setting{
		bareName: rapid.SampledFrom([]string{"read", "search", "write_file", "get", "Edit", "list", "bash", "worktree_add"}).Draw(t, "name"),
		kind:     rapid.SampledFrom([]string{"upstream", "command", "built in"}).Draw(t, "kind"),
		capability: rapid.SampledFrom(slices.Concat(
			slices.Repeat(authority.Paired.Capabilities(), 5), authority.Owner.Capabilities(), []authority.Capability{""},
		)).Draw(t, "capability"),
		exposed: usually("exposed"), registered: usually("registered"), down: !usually("up"), nests: !usually("flat"),
		takesPaths: usually("takes paths"), hasWorkingDir: usually("has a working dir"),
		deny: restriction.Draw(t, "deny"), ask: restriction.Draw(t, "ask"),
		allow: rapid.SampledFrom([]string{"always", "work", "", "other"}).Draw(t, "allow"),
	}
}

// expect is the documented behaviour, worked out without the gate or the policy.
func (s setting) expect(inTurn, wellFormed bool, paths []place) string {
	external := s.kind != "built in"
	some := func(f func(place) bool) bool { return slices.ContainsFunc(paths, f) }
	allIn := func(dir string) bool { return len(paths) > 0 && !some(func(p place) bool { return p.liesIn != dir }) }
	restricts := func(rule string) bool {
		return rule == "always" || rule != "" && (len(paths) == 0 || some(func(p place) bool { return p.liesIn == "" || p.liesIn == rule || p.namedIn == rule }))
	}
	switch {
	case s.exposed && s.kind == "upstream" && s.down:
		return "failed UNAVAILABLE"
	case !s.exposed || !s.registered || inTurn && s.nests:
		return ErrUnknownTool.Error()
	case !wellFormed:
		return "invalid"
	case s.bareName == "bash" || s.bareName == "worktree_add",
		(s.bareName == "write_file" || s.bareName == "Edit") && (!s.hasWorkingDir || !allIn("work")),
		external && some(func(p place) bool { return p.protected || p.liesIn == "" }):
		return "denied HARD_CONSTRAINT_DENIED"
	case !s.paired():
		return "denied AUTHORITY_CAPABILITY_DENIED"
	case restricts(s.deny):
		return "denied PERMISSION_RULE_DENY"
	case restricts(s.ask), external && s.allow != "always" && (s.allow == "" || !allIn(s.allow)):
		return "denied APPROVAL_UNAVAILABLE_NON_INTERACTIVE"
	}
	return "ran"
}

func (s setting) paired() bool {
	return s.capability == "reply" || s.capability == "memory.read" || s.capability == "memory.source.append"
}

// apply sets the gate up, with a decoy that has every permission.
func (s setting) apply(r *rig, root string) (*tool.Tool, *upstream) {
	r.expose("decoy")
	r.Policy.Allow = []authority.Rule{r.rule("decoy")}
	r.Policy.Protected = authority.Protect(root + "/state")
	if s.hasWorkingDir {
		r.Policy.WorkingDirs = []string{root + "/work"}
	}
	t, up := r.newTool(s.bareName), &upstream{down: s.down}
	t.Capability, t.External, t.StartsTurns = s.capability, s.kind != "built in", s.nests
	t.Schema = tool.NewSchema(`{"type":"object","additionalProperties":false}`)
	if s.takesPaths {
		t.Schema = tool.NewSchema(`{"type":"object","additionalProperties":false,"properties":{"paths":{}}}`)
	}
	if r.Registry.AddSource("up", up); s.kind == "upstream" {
		t.Name = "up__" + t.Name
	}
	if s.registered && s.kind == "upstream" {
		up.tools = []*tool.Tool{t}
	} else if s.registered {
		r.Registry.Add(t)
	}
	if s.exposed {
		r.Exposed = append(r.Exposed, t.Name)
	}
	for list, rule := range map[*[]authority.Rule]string{&r.Policy.Deny: s.deny, &r.Policy.Ask: s.ask, &r.Policy.Allow: s.allow} {
		if rule == "always" {
			*list = append(*list, r.rule(t.Name))
		} else if rule != "" {
			*list = append(*list, r.rule(t.Name+"("+root+"/"+rule+"/**)"))
		}
	}
	return t, up
}

func naming(root string, paths []place) string {
	if len(paths) == 0 {
		return `{}`
	}
	var args []string
	for _, p := range paths {
		args = append(args, strings.ReplaceAll(p.arg, "@", root))
	}
	list, _ := json.Marshal(args)
	return `{"paths":` + string(list) + `}`
}

// forAnySetting tries many settings for each of rapid's checks, since few of
// them reach the policy's last check.
func forAnySetting(t *testing.T, check func(*rapid.T, *rig, setting, string)) {
	root := tree(t, "work", "other", "state", "work/out -> ../other", "work/innocent -> @/state/token")
	shared := newRig(t) // one audit log, since closing one waits for the disk
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			days, _ := filepath.Glob(shared.stateDir + "/audit/*")
			for _, day := range days {
				must(t, os.Truncate(day, 0))
			}
			r := rigIn(t, shared.stateDir)
			r.Audit = shared.Audit
			check(t, r, anySetting(t), root)
		}
	})
}

func TestAToolStartsOnlyIfEveryStepLetsIt(t *testing.T) {
	forAnySetting(t, func(t *rapid.T, r *rig, s setting, root string) {
		subject, up := s.apply(r, root)
		paths := rapid.SliceOfN(rapid.SampledFrom(places()), 0, 2).Draw(t, "paths")
		session := rapid.SampledFrom([]string{"", "mcp_1"}).Draw(t, "session")
		_, err := r.Call(context.Background(), Request{Caller: r.caller, SessionID: session, Tool: subject.Name, Arguments: json.RawMessage(naming(root, paths))})

		want := s.expect(session != "", s.takesPaths || len(paths) == 0, paths)
		if got := outcome(err); got != want || (len(r.started) == 1) != (want == "ran") {
			t.Fatalf("%+v: %s after %d starts, want %s", s, got, len(r.started), want)
		}
		if up.asked > 0 && (!s.exposed || s.kind != "upstream") {
			t.Fatalf("%+v: the upstream was started", s)
		}

		event, reason, _ := strings.Cut(want, " ")
		lines := []audit.Entry{{Event: audit.Event("mcp.tool." + event), Reason: reason, ClientID: clientID, RequestID: "7", SessionID: session, Tool: subject.Name}}
		switch want {
		case "invalid":
			lines = nil
		case "ran":
			lines[0].Event = audit.ToolAllowed
		case ErrUnknownTool.Error():
			lines[0].Event, lines[0].Reason = audit.ToolDenied, "TOOL_NOT_EXPOSED"
			if !s.registered || s.kind == "upstream" {
				lines[0].Tool = ""
			}
		}
		if got := r.entries(); !slices.Equal(got, lines) {
			t.Fatalf("%+v: audited %+v, want %+v", s, got, lines)
		}
	})
}

func TestOfferedAndPredictAgreeWithCall(t *testing.T) {
	forAnySetting(t, func(t *rapid.T, r *rig, s setting, root string) {
		subject, _ := s.apply(r, root)
		live := s.registered && (s.kind != "upstream" || !s.down)
		if offered := slices.Contains(r.Offered(context.Background(), r.caller.Identity), subject); offered != (live && s.exposed && s.paired()) {
			t.Fatalf("%+v: offered is %t", s, offered)
		}
		if !live {
			return
		}
		prediction := r.Predict(r.caller.Identity, subject)
		if len(r.started) > 0 || r.entries() != nil {
			t.Fatalf("%+v: looking ahead left a trace", s)
		}

		favourable := `{}`
		if s.takesPaths {
			favourable = naming(root, places()[:1])
		}
		_, err := r.ask(subject.Name, favourable)
		predicted := "denied " + string(prediction.Decision.Code)
		if prediction.Runs() {
			predicted = "ran"
		} else if !prediction.Exposed {
			predicted = ErrUnknownTool.Error()
		}
		if got := outcome(err); got != predicted && prediction.Conditions == nil {
			t.Fatalf("%+v: predicted %s, got %s", s, predicted, got)
		}
		for i := range places() {
			if _, err := r.ask(subject.Name, naming(root, places()[i:i+1])); err == nil && !prediction.Runs() {
				t.Fatalf("%+v: predicted %s, but it ran on %s", s, predicted, places()[i].arg)
			}
		}
	})
}
