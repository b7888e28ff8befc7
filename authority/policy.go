// Package authority decides who may do what. It does no I/O: the gate gathers
// the facts about a [Call], and the decision is a function of them.
//
// Start at [Policy.Decide]. It checks, in this order, the hard constraints that
// no setting lifts, the caller's capabilities, and the owner's deny, ask and
// allow rules.
//
// An [Identity] says who is calling, and its [Tier] which capabilities they
// hold. [ParseRule] reads one of the owner's rules, and [Protected] is the set
// of paths that no caller may name, whatever the rules say.
package authority

import (
	"slices"
	"strings"
)

// A Policy is the owner's part in a decision.
type Policy struct {
	Deny, Ask, Allow []Rule
	WorkingDirs      []string // absolute, with symlinks resolved
	Protected        Protected
	// Aliases lets rules and protection follow a file to its other paths.
	Aliases Aliases
	// Encrypted, unless nil, protects the files that git stores encrypted,
	// which their names do not give away.
	Encrypted func(Path) bool
}

// A Call is the facts about one tool call.
type Call struct {
	Tool       string
	BareName   string // Tool without its upstream's prefix
	Capability Capability
	External   bool // a command or an upstream's tool
	Paths      []Path
}

// A Path is one of a call's path arguments.
type Path struct {
	// Named is the absolute, cleaned path with its symlinks still in place.
	Named string
	// Real has them resolved. Both are empty if the argument was not an
	// absolute path, or could not be resolved.
	Real string
	// Stray marks a path that the tool may ignore, or take for something else.
	// It can get a call refused, but cannot show where the call will act.
	Stray bool
}

// hasTarget reports whether some path shows where the call will act.
func (c Call) hasTarget() bool {
	return slices.ContainsFunc(c.Paths, func(p Path) bool { return !p.Stray })
}

// A Decision is a verdict with its grounds.
type Decision struct {
	Verdict Verdict
	Code    Code   // set for Refuse
	Reason  string // a fixed sentence that is safe to show to a caller
	Rule    string // the rule that decided, if one did; for the owner only
}

// A Verdict is what to do with a call. The zero Verdict refuses it.
type Verdict int

// The verdicts. AskOwner is only ever given to the owner at a terminal.
const (
	Refuse Verdict = iota
	AskOwner
	Run
)

// A Code names the check that refused a call.
type Code string

// The refusals, in the order of the checks.
const (
	HardConstraintDenied Code = "HARD_CONSTRAINT_DENIED"
	CapabilityDenied     Code = "AUTHORITY_CAPABILITY_DENIED"
	RuleDenied           Code = "PERMISSION_RULE_DENY"
	ApprovalUnavailable  Code = "APPROVAL_UNAVAILABLE_NON_INTERACTIVE"
)

// Decide makes the policy's checks in order. The first that decides wins.
func (p *Policy) Decide(who Identity, call Call) Decision {
	if who.tier != Owner {
		if reason := p.brokenConstraint(call); reason != "" {
			return Decision{Code: HardConstraintDenied, Reason: reason}
		}
	}
	if !who.tier.Holds(call.Capability) {
		return Decision{Code: CapabilityDenied, Reason: "this caller does not hold the capability " + string(call.Capability)}
	}
	if rule, ok := p.firstMatch(p.Deny, call, Rule.restricts); ok {
		return Decision{Code: RuleDenied, Reason: "a rule of the owner's forbids this call", Rule: rule}
	}
	askRule, mustAsk := p.firstMatch(p.Ask, call, Rule.restricts)
	if rule, ok := p.firstMatch(p.Allow, call, Rule.permits); !mustAsk && (ok || !call.External) {
		return Decision{Verdict: Run, Rule: rule}
	}
	if who.interactive && who.tier.Holds(ApprovalRequest) {
		return Decision{Verdict: AskOwner, Rule: askRule}
	}
	return Decision{Code: ApprovalUnavailable, Reason: "this call needs the owner's approval, and nobody can be asked here", Rule: askRule}
}

func (p *Policy) firstMatch(rules []Rule, call Call, matches func(Rule, Call, Aliases) bool) (text string, ok bool) {
	for _, r := range rules {
		if matches(r, call, p.Aliases) {
			return r.text, true
		}
	}
	return "", false
}

// brokenConstraint names the hard constraint that call breaks, if any.
func (p *Policy) brokenConstraint(call Call) string {
	switch {
	case isExecutor(call.BareName):
		return "shells, code execution and worktrees are never available over MCP"
	case IsWriter(call.BareName) && (!call.hasTarget() || slices.ContainsFunc(call.Paths, p.outsideWorkingDirs)):
		return "files may be written only by absolute path inside the owner's working directories"
	case call.External && slices.ContainsFunc(call.Paths, p.isProtectedOrUnknown):
		return "every path must be absolute, and none may be protected"
	}
	return ""
}

// IsWriter reports whether a tool of this bare name is confined to the
// working directories. The owner cannot redefine a writer's path arguments.
func IsWriter(bareName string) bool {
	switch fold(bareName) {
	case "write", "write_file", "edit", "edit_file", "move_file", "apply_patch":
		return true
	}
	return false
}

func isExecutor(bareName string) bool {
	switch name := fold(bareName); name {
	case "bash", "exec", "shell", "execute_code", "process":
		return true
	default:
		return strings.HasPrefix(name, "worktree_")
	}
}

func (p *Policy) outsideWorkingDirs(path Path) bool {
	return path.Real == "" || !slices.ContainsFunc(p.WorkingDirs, func(dir string) bool { return within(dir, path.Real) })
}

func (p *Policy) isProtectedOrUnknown(path Path) bool {
	return path.Real == "" || p.Protected.Covers(path.Named) || p.Protected.Covers(path.Real) ||
		slices.ContainsFunc(p.Aliases.of(path.Real), func(a Alias) bool { return a.Kind == Mounted && p.Protected.Covers(a.Path) }) ||
		p.Encrypted != nil && p.Encrypted(path)
}

// Restricts reports whether a deny or ask rule covers tool at path.
func (p *Policy) Restricts(tool string, path Path) bool {
	call := Call{Tool: tool, Paths: []Path{path}}
	covers := func(r Rule) bool { return r.restricts(call, p.Aliases) }
	return slices.ContainsFunc(p.Deny, covers) || slices.ContainsFunc(p.Ask, covers)
}

// BestCase returns the policy that a call to tool would meet if its paths
// matched every allow glob and no deny or ask glob. The conditions are those
// rules, each written after the name of its list.
func (p *Policy) BestCase(tool string) (best *Policy, conditions []string) {
	best = &Policy{WorkingDirs: p.WorkingDirs, Protected: p.Protected, Encrypted: p.Encrypted}
	withoutGlobs := func(list string, rules []Rule) (kept []Rule, hadGlob bool) {
		for _, r := range rules {
			if r.tool == tool && r.glob != "" {
				conditions, hadGlob = append(conditions, list+" "+r.text), true
			} else {
				kept = append(kept, r)
			}
		}
		return kept, hadGlob
	}
	best.Deny, _ = withoutGlobs("deny", p.Deny)
	best.Ask, _ = withoutGlobs("ask", p.Ask)
	allow, hadGlob := withoutGlobs("allow", p.Allow)
	best.Allow = allow
	if hadGlob {
		best.Allow = append(best.Allow, Rule{text: tool, tool: tool})
	}
	return best, conditions
}

// An Alias is another path under which the owner may know a file, and so may
// have written a rule for it.
type Alias struct {
	Path string
	Kind AliasKind
	// Top, unless empty, is the directory that repeats a whole tree at Path. A
	// rule that covers all of Top is about that place and not about the file,
	// so it does not follow the alias.
	Top string
}

// An AliasKind says how an alias relates to its file.
type AliasKind int

const (
	// Mounted is the very same file, through another mount. Deny and ask
	// rules follow it, and so does protection.
	Mounted AliasKind = iota
	// InLinkedWorktree is the file's counterpart in a linked worktree of its
	// repository. Deny and ask rules follow it.
	InLinkedWorktree
	// InMainWorktree is a linked worktree's file's counterpart in the main
	// work tree. Every rule follows it.
	InMainWorktree
)

// Aliases returns the aliases of an absolute, clean path. It is called only
// for a path that a decision depends on. The nil Aliases knows of none.
type Aliases func(abs string) []Alias

func (a Aliases) of(abs string) []Alias {
	if a == nil {
		return nil
	}
	return a(abs)
}
