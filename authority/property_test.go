package authority

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A sketch is a rule simple enough to judge without globs: a tool, and perhaps
// a folder.
type sketch struct{ tool, folder string }

func (s sketch) String() string {
	if s.folder == "" {
		return s.tool
	}
	return s.tool + "(" + s.folder + "**)"
}

func TestCallRunsExactlyWhenEveryStepPasses(t *testing.T) {
	caller, _, _ := identities(t)
	names := rapid.SampledFrom([]string{"read", "write", "read", "bash"})
	folders := rapid.SampledFrom([]string{"", "/work/", "/work/sub/", "/src/"})
	files := rapid.SampledFrom([]string{"/work/a", "/work/sub/a", "/src/a", "/WORK/a", "/work/.env", "/state/a", ""})
	capabilities := rapid.SampledFrom([]Capability{Reply, MemoryRead, MemorySourceAppend, FSWrite, ""})

	rapid.Check(t, func(t *rapid.T) {
		draw := func(list string, most int) (sketches []sketch, parsed []Rule) {
			for range rapid.IntRange(0, most).Draw(t, list) {
				s := sketch{names.Draw(t, "tool"), folders.Draw(t, "folder")}
				sketches, parsed = append(sketches, s), append(parsed, rules(t, s.String())...)
			}
			return sketches, parsed
		}
		p := Policy{WorkingDirs: []string{"/work"}, Protected: Protect("/state")}
		var deny, ask, allow []sketch
		deny, p.Deny = draw("deny", 1)
		ask, p.Ask = draw("ask", 1)
		allow, p.Allow = draw("allow", 4)

		for range 20 {
			name, paths := names.Draw(t, "name"), rapid.SliceOfN(files, 0, 2).Draw(t, "paths")
			call := Call{
				Tool: name, BareName: name, Paths: at(paths...),
				Capability: capabilities.Draw(t, "capability"), External: rapid.Bool().Draw(t, "external"),
			}
			some := func(is func(string) bool) bool { return slices.ContainsFunc(paths, is) }
			allIn := func(folder string) bool {
				return len(paths) > 0 && !some(func(f string) bool { return !strings.HasPrefix(f, folder) })
			}
			restricts := func(s sketch) bool {
				return s.tool == name && (len(paths) == 0 ||
					some(func(f string) bool { return f == "" || strings.HasPrefix(strings.ToLower(f), s.folder) }))
			}
			permits := func(s sketch) bool { return s.tool == name && (s.folder == "" || allIn(s.folder)) }
			offLimits := func(f string) bool { return f == "" || f == "/work/.env" || f == "/state/a" }

			var want Code
			switch {
			case name == "bash", name == "write" && !allIn("/work/"), call.External && some(offLimits):
				want = HardConstraintDenied
			case call.Capability == FSWrite, call.Capability == "":
				want = CapabilityDenied
			case slices.ContainsFunc(deny, restricts):
				want = RuleDenied
			case slices.ContainsFunc(ask, restricts), call.External && !slices.ContainsFunc(allow, permits):
				want = ApprovalUnavailable
			}
			got := p.Decide(caller, call)
			if got.Code != want || (got.Verdict == Run) != (want == "") || got.Verdict == AskOwner {
				t.Fatalf("%+v: got %+v, want %q", call, got, want)
			}
		}
	})
}
