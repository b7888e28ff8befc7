package review

import (
	"strings"
	"testing"
	"time"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/review/related"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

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
	known := background{rules: rulebook{files: map[string]rule{"AGENTS.md": {path: "AGENTS.md", text: rules}}}, commits: "Commit 1: Why.\n", related: related.NewSearch(nil)}
	twice, fixed, aside := findingAt("1", "a", "one", "one"), findingAt("5", "a", "one", "one"), findingAt("6", "a", "one", "one")
	twice.Reports, fixed.Status, aside.Aside = append(twice.Reports, sessions.Report{Title: "More"}), sessions.Fixed, true
	patches := patchesOf(c)
	b := brief(c, known, sessions.Review{
		Round: 2, Flags: sessions.Flags{Focus: "Locks."},
		Findings: []sessions.Finding{
			twice, findingAt("2", "b", "two", "two"), dismissed(findingAt("3", "a", "one", "one"), "Wrong."),
			findingAt("4", "hidden", "secret", "secret"), fixed, aside,
		},
		Dismissals: []sessions.Dismissal{ownersDismissal(findingAt("9", "b", "two", "two"))},
	}, patches)

	onlyB := part(patches[1:])
	const title, intent = "The project's rules, in app/AGENTS.md", "The author's intent"
	today := "Today is " + time.Now().Format(time.DateOnly) + ".\n"
	for room, want := range map[int][]agent.Attachment{
		4000: {
			attach(title, rules),
			attach(intent, today+"Commit 1: Why.\nThe author says: Locks.\nThe files, with the lines added and removed:\napp/a +1 -0\napp/b +1 -0\n"),
			attach("Open findings", inB+inA), attach("Dismissed findings, not to be reported again", owners+callers),
		},
		450: {
			attach(title, rules[:90-len(cutNotice)]+cutNotice),
			attach(intent, today+"[and 1 more lines]\nThe author says: Locks.\nThe files, with the lines added and removed:\napp/a +1 -0\napp/b +1 -0\n"),
			attach("Open findings", inB),
		},
	} {
		k := b.pack(onlyB, 2, 3, room)
		equal(t, k.attachments, append(want, attach("The change, round 2, part 2 of 3; the other parts are reviewed separately", onlyB.text())))
		if has := k.size() - len(onlyB.text()); has > b.size(patches, room) {
			t.Errorf("with room for %d, it has %d bytes but reserves %d", room, has, b.size(patches, room))
		}
	}
}
