package review_test

import (
	"os"
	"strings"
	"testing"

	"openprogram.internal/runtime/review"
)

// onTopic has a branch off main, where f and g have 40 lines each.
func onTopic(t *testing.T) *project {
	p := testProject(t)
	p.write("f", lines(40))
	p.write("g", strings.ToUpper(lines(40)))
	p.commit()
	p.git("branch", "-M", "main")
	p.git("switch", "-q", "-c", "topic")
	return p
}

func (p *project) edit(name, from, to string) {
	p.write(name, strings.Replace(string(must(os.ReadFile(p.path(name)))), from, to, 1))
}

// rebaseOver has a colleague commit something to main.
func (p *project) rebaseOver(work func()) {
	p.git("switch", "-q", "main")
	work()
	p.commit()
	p.git("switch", "-q", "topic")
	p.git("rebase", "-q", "main")
}

// withBug commits one edit of f and then a defect, each after its review.
func withBug(t *testing.T) *project {
	p := onTopic(t)
	p.edit("f", "line0035", "fine")
	p.run(t, review.Request{})
	p.commit()
	p.edit("f", "line0020", "bug")
	p.script(finishing(1, reporting("f", "bug", "Wrong")))
	p.run(t, review.Request{})
	p.commit()
	p.script(finishing(0))
	return p
}

func TestARebasePassesNoDefect(t *testing.T) {
	fixBy := func(t *testing.T, p *project, name, from, to string) {
		p.edit(name, from, to)
		p.script(finishing(0, closing("finding_1")))
		equal(t, p.run(t, review.Request{Branch: new(true)}).Verdict, review.Clean)
		p.git("stash", "-q")
	}
	for name, tt := range map[string]struct {
		before   func(*testing.T, *project)
		theirs   func(*project)
		requests int
	}{
		"a bad fix was left open": {before: func(t *testing.T, p *project) {
			p.edit("f", "bug", "tweak")
			p.run(t, review.Request{})
			p.commit()
		}},
		"a guard far off is stashed":       {before: func(t *testing.T, p *project) { fixBy(t, p, "f", "line0010", "guard") }},
		"a fix in another file is stashed": {before: func(t *testing.T, p *project) { fixBy(t, p, "g", "LINE0010", "fix") }},
		"the file is renamed":              {theirs: func(p *project) { p.git("mv", "f", "moved") }, requests: 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := withBug(t)
			if tt.before != nil {
				tt.before(t, p)
			}
			p.rebaseOver(func() {
				p.edit("f", "line0023", "theirs")
				if p.edit("g", "LINE0030", "theirs"); tt.theirs != nil {
					tt.theirs(p)
				}
			})
			p.script(finishing(0))
			result := p.run(t, review.Request{})
			if result.Verdict != review.Findings || len(result.Findings) != 1 || len(p.requests) != tt.requests {
				t.Errorf("%s after %d requests: %+v", result.Verdict, len(p.requests), result.Findings)
			}
		})
	}
}

func TestAFreshRoundCanCloseWhatARebaseHasFixed(t *testing.T) {
	p := withBug(t)
	p.rebaseOver(func() { p.edit("g", "LINE0030", "fix") })
	p.script(finishing(0, closing("finding_1")))
	equal(t, p.run(t, review.Request{}).Verdict, review.Findings)
	equal(t, p.run(t, review.Request{Fresh: true}).Verdict, review.Clean)
	equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
}

func TestCommitsThatWereReviewedOneByOneSurviveARebase(t *testing.T) {
	p := onTopic(t)
	for _, line := range []string{"line0010", "line0020"} {
		p.edit("f", line, "mine")
		p.commit()
		p.run(t, review.Request{Commit: "HEAD"})
	}
	p.rebaseOver(func() { p.edit("f", "line0030", "theirs") })
	equal(t, p.run(t, review.Request{}).Verdict, review.Clean)
	equal(t, len(p.requests), 0)
}
