package notefile

import (
	"slices"
	"strings"
)

// shortSection is how many bytes of paragraphs are kept together in one note.
const shortSection = 1000

// parseMarkdown makes a note of each outermost list item, and of each short run
// of paragraphs. Since a note is read alone, it starts with the headings that it
// is under, and an item also with the line that introduces its list.
func parseMarkdown(text string) (notes []noteAt, _ error) {
	var (
		headings []block
		leadIn   string
	)
	blocks, err := splitBlocks(text)
	if err != nil {
		return nil, err
	}
	blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.text() == "" })
	for len(blocks) > 0 {
		b, used := blocks[0], 1
		switch {
		case b.kind == heading:
			headings = slices.DeleteFunc(headings, func(h block) bool { return h.level >= b.level })
			headings, leadIn = append(headings, b), ""
			if isBare(blocks) {
				notes = append(notes, plainNote(pathOf(headings), b.line))
			}
		case b.kind == divider:
			leadIn = ""
		case introducesList(blocks):
			leadIn = b.text() + " "
		case b.kind == listItem:
			notes = append(notes, plainNote(under(headings, leadIn+b.text()), b.line))
		case b.kind == paragraph:
			var prose string
			prose, used = joinParagraphs(blocks)
			notes, leadIn = append(notes, plainNote(under(headings, prose), b.line)), ""
		}
		blocks = blocks[used:]
	}
	return notes, nil
}

// isBare reports whether the first block is a heading with nothing under it, and
// so may be a rule itself.
func isBare(blocks []block) bool {
	next := 1 + slices.IndexFunc(blocks[1:], func(b block) bool { return b.kind != divider })
	return next == 0 || blocks[next].kind == heading && blocks[next].level <= blocks[0].level
}

// introducesList reports whether the first block is a short paragraph that the
// list behind it depends on, such as "Never do these:" or "**Avoid**".
func introducesList(blocks []block) bool {
	if len(blocks) < 2 || blocks[0].kind != paragraph || blocks[1].kind != listItem {
		return false
	}
	text := blocks[0].text()
	plain := strings.Trim(text, "*_")
	return len(text) <= shortSection &&
		(strings.HasSuffix(plain, ":") || strings.HasSuffix(plain, "：") || text == "**"+plain+"**" && !strings.Contains(plain, "*"))
}

// joinParagraphs joins the first block with as many paragraphs as are short together.
func joinParagraphs(blocks []block) (prose string, used int) {
	prose = blocks[0].text()
	for used = 1; used < len(blocks) && blocks[used].kind == paragraph && !introducesList(blocks[used:]); used++ {
		next := blocks[used].text()
		if len(prose)+len(next) > shortSection {
			break
		}
		prose += "\n\n" + next
	}
	return prose, used
}

func pathOf(headings []block) string {
	var titles []string
	for _, h := range headings {
		titles = append(titles, h.text())
	}
	return strings.Join(titles, " > ")
}

func under(headings []block, text string) string {
	path := strings.TrimSuffix(pathOf(headings), ":")
	switch {
	case path == "":
		return text
	case strings.Contains(text, "\n"): // Code or a table has to start its line.
		return path + ":\n" + text
	}
	return path + ": " + text
}
