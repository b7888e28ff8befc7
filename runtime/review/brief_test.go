package review

import (
	"strings"
	"testing"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

func TestBriefingText(t *testing.T) {
	const title = "Review the change to repo, round 2"
	for _, tt := range []struct {
		name   string
		change func(*change, *sessions.Review)
		parts  int
		want   string
	}{
		{"one part", func(*change, *sessions.Review) {}, 1, title + "."},
		{"several", func(*change, *sessions.Review) {}, 3, title + ", part 1 of 3.\nThe other parts are reviewed separately."},
		{"commits", func(c *change, _ *sessions.Review) { c.diff.To = "0123456789abcdef" }, 1,
			title + ".\nIt ends at commit 0123456789ab. The working tree may differ, so give that to shared_read as rev."},
		{"the index", func(c *change, _ *sessions.Review) { c.diff.Staged = true }, 1,
			title + ".\nIt is what is staged. The reading tools show the working tree, which may differ."},
		{"it has finished some", func(c *change, _ *sessions.Review) { c.files[0].finishedBy = []string{"main"} }, 1,
			title + ".\nWhat an earlier round finished is left out. Read it if you need it."},
		{"an open finding and a focus", func(_ *change, r *sessions.Review) {
			r.Findings, r.Focus = []sessions.Finding{findingAt("1", "a", "x", "x")}, "Locks."
		}, 1, title + ".\nCheck each open finding against the code as it is now. Call close_finding if it is fixed, " +
			"and otherwise leave it. Then look for new defects.\n\nThe author says: Locks."},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c, review := changeOf(modified("a", "", "x")), sessions.Review{Round: 2}
			tt.change(c, &review)
			equal(t, brief(c, review, nil).text(1, tt.parts), tt.want)
		})
	}
}

func TestBriefingAttachments(t *testing.T) {
	const (
		inA     = `{"id":"1","path":"app/a","line":1,"quote":"one","title":"Title 1","detail":"Detail.","further_reports":[{"title":"More"}]}` + "\n"
		inB     = `{"id":"2","path":"app/b","line":1,"quote":"two","title":"Title 2","detail":"Detail."}` + "\n"
		callers = `{"id":"3","path":"app/a","line":1,"quote":"one","title":"Title 3","reason":"Wrong."}` + "\n"
		owners  = `{"id":"9","path":"app/b","line":1,"quote":"two","title":"Title 9","reason":"Intended."}` + "\n"
	)
	attach := func(title, text string) agent.Attachment {
		return agent.Attachment{Title: title, Content: tool.Text(text)}
	}
	rules := strings.Repeat("Rule. ", 20)
	c := changeOf(modified("a", "", "one"), modified("b", "", "two"))
	c.conventions = []agent.Attachment{attach("Rules", rules)}
	twice, fixed, aside := findingAt("1", "a", "one", "one"), findingAt("5", "a", "one", "one"), findingAt("6", "a", "one", "one")
	twice.Reports, fixed.Status, aside.Aside = append(twice.Reports, sessions.Report{Title: "More"}), sessions.Fixed, true
	patches := patchesOf(c)
	b := brief(c, sessions.Review{
		Findings: []sessions.Finding{
			twice, findingAt("2", "b", "two", "two"), dismissed(findingAt("3", "a", "one", "one"), "Wrong."),
			findingAt("4", "hidden", "secret", "secret"), fixed, aside,
		},
		Dismissals: []sessions.Dismissal{ownersDismissal(findingAt("9", "b", "two", "two"))},
	}, patches)

	onlyB := part(patches[1:])
	for room, want := range map[int][]agent.Attachment{
		4000: {attach("Rules", rules), attach("Open findings", inB+inA), attach("Dismissed findings, not to be reported again", owners+callers)},
		400:  {attach("Rules", rules[:100-len(cutNotice)]+cutNotice), attach("Open findings", inB)},
	} {
		equal(t, b.attachments(onlyB, room), append(want, attach("The change", onlyB.text())))
		if size(want) > b.size(room) {
			t.Errorf("with room for %d, it has %d bytes but reserves %d", room, size(want), b.size(room))
		}
	}
}
