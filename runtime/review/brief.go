package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/fit"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/review/outline"
	"openprogram.internal/runtime/review/related"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

// Each piece of a briefing may take one so-manyth of a turn's room. The change has the rest.
const (
	rulesShare     = 5 // or what a small change leaves of a half
	focusShare     = 8
	commitsShare   = 32
	filesShare     = 16
	skippedShare   = 32
	remindersShare = 5
	// Related code has what the change leaves, which is at least this share.
	relatedShare = 8
)

const (
	maxRules = 40_000 // bytes
	// Related code takes at most so many bytes, or half as many as the change if that is more.
	maxRelated = 8000

	cutNotice = "\n[Cut to fit.]"
)

// A briefing is what one reviewer is told besides the change. It has nothing of
// the current round, so that agreement between reviewers means something.
type briefing struct {
	background
	focus string
	// files and skipped list the changed paths, one to a line.
	files, skipped string
	reminders      []reminder
	// title is that of the change, which has so many bytes in all its parts.
	title      string
	changeSize int
	// isRest means that an earlier round has finished some of it.
	isRest bool
	show   func(path string) string
}

// brief returns the briefing for an agent that is to be sent the patches.
func brief(c *change, b background, review sessions.Review, patches []patch) briefing {
	title := fmt.Sprintf("The change, round %d", review.Round)
	if c.diff.Whole {
		title = fmt.Sprintf("The files to review, round %d", review.Round)
	}
	return briefing{
		background: b, focus: review.Focus, files: c.listFiles(), skipped: c.listSkipped(), reminders: remind(c, review, patches),
		title: title, changeSize: part(patches).size(), show: c.show,
		isRest: slices.ContainsFunc(c.files, (*file).isFinished) || slices.ContainsFunc(patches, func(p patch) bool { return p.since != "" }),
	}
}

func (c *change) listFiles() string {
	var list strings.Builder
	for _, f := range c.files {
		if f.Omission != "" {
			fmt.Fprintf(&list, "%s (not compared)\n", f.Shown)
		} else {
			count := map[git.LineKind]int{}
			for _, line := range (patch{file: f, hunks: f.Hunks}).edits() {
				count[line.Kind]++
			}
			fmt.Fprintf(&list, "%s +%d -%d\n", f.Shown, count[git.Added], count[git.Removed])
		}
	}
	return list.String()
}

func (c *change) listSkipped() string {
	var list strings.Builder
	for _, g := range Fold(slices.DeleteFunc(slices.Clone(c.skipped), func(s sessions.Skipped) bool { return s.Hidden })) {
		if g.Files > 1 {
			fmt.Fprintf(&list, "%s/ (%d files, %s)\n", c.show(g.Path), g.Files, g.Reason)
		} else {
			fmt.Fprintf(&list, "%s (%s)\n", c.show(g.Path), g.Reason)
		}
	}
	return list.String()
}

// A packet is a part with its briefing.
type packet struct {
	attachments []agent.Attachment
	// quoted are the paths of the rules and the related code, and cut those of the rules that did not fit.
	quoted, cut []string
}

func (k *packet) attach(title, text string) {
	if text != "" {
		k.attachments = append(k.attachments, agent.Attachment{Title: title, Content: tool.Text(text)})
	}
}

func (k *packet) size() (bytes int) {
	for _, a := range k.attachments {
		bytes += len(a.Content[0].Text)
	}
	return bytes
}

// pack returns one of so many parts with its briefing, for a turn that has room for so many
// bytes. What parts and rounds have in common comes first, which a cache can reuse.
func (b briefing) pack(p part, number, of, room int) packet {
	k := b.opening(p, room)
	open, dismissed := b.remindersWithin(room/remindersShare, p)
	k.attach("Open findings", open)
	k.attach("Dismissed findings, not to be reported again", dismissed)
	title, text := b.title, p.text()
	if of > 1 {
		title += fmt.Sprintf(", part %d of %d; the other parts are reviewed separately", number, of)
	}
	if b.isRest {
		title += "; what an earlier round finished is left out"
	}
	k.attach(title, text)
	code, paths := b.relatedWithin(min(room-k.size(), max(maxRelated, len(text)/2)), p)
	k.attach("Related code, which is not under review", code)
	k.quoted = distinct(k.quoted, paths)
	return k
}

// opening has the rules for some patches, and the author's intent.
func (b briefing) opening(p part, room int) (k packet) {
	rules, _ := b.rules.over(p.paths())
	var sizes []int
	for _, r := range rules {
		sizes = append(sizes, len(r.text))
	}
	each := fit.Share(sizes, min(max(room/rulesShare, room/2-b.changeSize), maxRules))
	for _, r := range rules {
		if len(r.text) > each {
			k.cut = append(k.cut, r.path)
		}
		k.attach("The project's rules, in "+b.show(r.path), clip(r.text, each))
		k.quoted = append(k.quoted, r.path)
	}

	intent := "Today is " + time.Now().Format(time.DateOnly) + ".\n" + firstLines(b.commits, room/commitsShare)
	if b.focus != "" {
		intent += "The author says: " + clip(b.focus, room/focusShare) + "\n"
	}
	k.attach("The author's intent", intent+"The files, with the lines added and removed:\n"+firstLines(b.files, room/filesShare))
	k.attach("Also changed, and needing no review; read one only if you need it", firstLines(b.skipped, room/skippedShare))
	return k
}

// size is the most that the briefing for any of the patches needs of a turn's room.
func (b briefing) size(patches part, room int) int {
	opening, reminders := b.opening(patches, room), 0
	for _, r := range b.reminders {
		reminders += len(r.line)
	}
	size := opening.size() + min(reminders, room/remindersShare)
	if opening.cut != nil { // A part with fewer rules may have a little more of them.
		size += len(opening.quoted) * len(cutNotice)
	}
	if !b.related.IsEmpty() && size+patches.size() > room {
		size += room / relatedShare
	}
	return size
}

// clip returns at most so many bytes.
func clip(text string, room int) string {
	if len(text) <= room {
		return text
	} else if room <= len(cutNotice) {
		return ""
	}
	return tool.Clip(text, room-len(cutNotice)) + cutNotice
}

// firstLines returns as many as fit.
func firstLines(lines string, room int) string {
	const more = "[and %d more lines]\n"
	if len(lines) <= room {
		return lines
	}
	head := lines[:max(room-len(more)-len("100000"), 0)]
	head = head[:strings.LastIndexByte(head, '\n')+1]
	return head + fmt.Sprintf(more, strings.Count(lines[len(head):], "\n"))
}

// relatedWithin returns as much as fits of the related code that a part does not show, and its paths.
func (b briefing) relatedWithin(room int, p part) (_ string, paths []string) {
	shown, isOwn := map[string][]outline.Span{}, map[string]bool{}
	for _, patch := range p {
		shown[patch.file.Path], isOwn[patch.file.Path] = patch.spans, true
	}
	var code strings.Builder
	excerpts, exhausted := b.related.Excerpts(func(path string) bool { return isOwn[path] })
	const noOthers = "\n[A search of the visible source found no other use of: %s.]\n"
	exhausted = distinct(exhausted)
	for len(noOthers)+len(strings.Join(exhausted, ", ")) > room/4 && len(exhausted) > 0 {
		exhausted = exhausted[:len(exhausted)/2]
	}
	room -= len(noOthers) + len(strings.Join(exhausted, ", "))
	for _, e := range excerpts {
		switch text := b.excerpt(e); {
		case slices.ContainsFunc(shown[e.Path], func(s outline.Span) bool { return s.Has(e.Line) }):
		case code.Len()+len(text) > room:
			exhausted = slices.DeleteFunc(exhausted, func(name string) bool { return name == e.Name })
		default:
			code.WriteString(text)
			shown[e.Path] = append(slices.Clip(shown[e.Path]), outline.Span{First: e.First, Last: e.First + len(e.Lines) - 1})
			paths = append(paths, e.Path)
		}
	}
	if len(exhausted) > 0 { // That spares the reviewer a search which would find nothing.
		fmt.Fprintf(&code, noOthers, strings.Join(exhausted, ", "))
	}
	return strings.TrimPrefix(code.String(), "\n"), paths
}

func (b briefing) excerpt(e related.Excerpt) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n--- %s (%s)\n", b.show(e.Path), e.Why)
	if e.Heading != "" {
		text.WriteString("@@ " + e.Heading + "\n")
	}
	for i, line := range e.Lines {
		text.WriteString(numbered(e.First+i, git.Kept, line))
	}
	return text.String()
}
