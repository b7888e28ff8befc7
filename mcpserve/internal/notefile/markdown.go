package notefile

import (
	"cmp"
	"fmt"
	"regexp"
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
		if len(notes) > 0 && notes[len(notes)-1].Validate() != nil {
			break // The file will be refused, and each further note would copy a huge heading.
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

// What follows finds where Markdown's blocks begin and end, as their writer meant
// them. A CommonMark parser would not: it takes an indented list for prose and
// an indented comment for code, and lets a fence whose code is outdented swallow
// the rest of the file.
type blockKind int

const (
	paragraph blockKind = iota
	listItem
	heading
	divider
)

// A block is a heading, a divider, or else a paragraph or an outermost list item together
// with any code that follows it.
type block struct {
	kind  blockKind
	line  int
	lines []string
	// level is a heading's depth, or the least indent of what is nested in an item.
	level int
}

func (b block) text() string { return strings.TrimSpace(strings.Join(b.lines, "\n")) }

// A splitter gathers lines into blocks.
type splitter struct {
	frontMatter, atxHeading, underline, divider, marker, fenceStart *regexp.Regexp

	blocks []block
	// fence is what opened the code block that is being read, or "".
	fence string
	// fenceIndent is the least indent of a line in that block.
	fenceIndent int
	// commentLine is where the comment that is being read began, or 0.
	commentLine int
	// afterBlank is set when the last block may have ended, and closed when it has.
	afterBlank, closed bool
}

func splitBlocks(text string) ([]block, error) {
	s := splitter{
		frontMatter: regexp.MustCompile(`\A\s*---[ \t]*\n[\w-]+:.*\n(?s:.*?)(?m:^---[ \t]*$)`),
		atxHeading:  regexp.MustCompile(`^ {0,3}(#{1,6})(?:[\t\p{Zs}]+(.*?))??(?:[ \t]+#+)?$`),
		underline:   regexp.MustCompile(`^ {0,3}(=+|--+)$`),
		divider:     regexp.MustCompile(`^ {0,3}((\* *){3,}|(- *){3,}|(_ *){3,})$`),
		marker:      regexp.MustCompile(`^\s*(?:[-*+•]|(\d{1,9}[.)]))(?:[\t\p{Zs}]+|$)`),
		fenceStart:  regexp.MustCompile("^\\s*(?:(`{3,})[^`]*|(~{3,}).*)$"),
		closed:      true,
	}
	skipped := s.frontMatter.FindString(text)
	number := strings.Count(skipped, "\n")
	for line := range strings.Lines(text[len(skipped):]) {
		number++
		s.add(strings.TrimRight(line, " \t\n"), number)
	}
	if s.commentLine != 0 {
		return nil, fmt.Errorf("%d: the comment that starts here hides the rest of the file; end it with -->", s.commentLine)
	}
	return s.blocks, nil
}

func (s *splitter) add(line string, number int) {
	if line != "" && indentOf(line) < s.fenceIndent {
		s.fence = ""
	}
	if s.fence != "" {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, s.fence) && strings.Trim(trimmed, s.fence) == "" {
			s.fence = ""
		}
		s.extend(line, number)
		return
	}
	line, wasComment := s.withoutComment(line, number)
	switch {
	case line == "":
		s.afterBlank = s.afterBlank || !wasComment
	case s.fenceStart.MatchString(line), s.isOpen(listItem) && indentOf(line) >= s.last().level:
		s.extend(line, number)
	default:
		s.addText(line, number)
	}
	marker := s.marker.FindString(line)
	if match := s.fenceStart.FindStringSubmatch(line[len(marker):]); match != nil {
		s.fence, s.fenceIndent = match[1]+match[2], 0
		if marker != "" { // Code that starts on an item's first line ends with that item.
			s.fenceIndent = indentOf(line) + 2
		}
	}
}

// addText takes a line that is neither blank, nor code, nor nested in an item.
func (s *splitter) addText(line string, number int) {
	if match := s.atxHeading.FindStringSubmatch(line); match != nil {
		s.start(block{heading, number, []string{match[2]}, len(match[1])})
	} else if s.isOpen(paragraph) && !s.afterBlank && len(s.last().lines) == 1 && s.underline.MatchString(line) {
		s.last().kind, s.last().level, s.closed = heading, 1, true
		if strings.Contains(line, "-") {
			s.last().level = 2
		}
	} else if s.divider.MatchString(line) {
		s.start(block{divider, number, []string{line}, 0})
	} else if match := s.marker.FindStringSubmatch(line); match != nil {
		// A number is kept, since the items may be steps.
		first := strings.TrimSpace(match[1] + " " + line[len(match[0]):])
		s.start(block{listItem, number, []string{first}, indentOf(line) + 2})
	} else if s.afterBlank {
		s.start(block{paragraph, number, []string{line}, 0})
	} else {
		s.extend(line, number)
	}
}

// withoutComment drops an HTML comment that starts a line. Whoever reads the
// rendered file does not see one, so it must not become a note.
func (s *splitter) withoutComment(line string, number int) (rest string, wasComment bool) {
	for s.commentLine != 0 || strings.HasPrefix(strings.TrimSpace(line), "<!--") {
		var ended bool
		_, line, ended = strings.Cut(line, "-->")
		wasComment = true
		if !ended {
			s.commentLine = cmp.Or(s.commentLine, number)
			break
		}
		s.commentLine = 0
	}
	return line, wasComment
}

func (s *splitter) last() *block { return &s.blocks[len(s.blocks)-1] }

func (s *splitter) isOpen(kind blockKind) bool { return !s.closed && s.last().kind == kind }

func (s *splitter) start(b block) {
	s.blocks = append(s.blocks, b)
	s.afterBlank, s.closed = false, b.kind == heading || b.kind == divider
}

// extend adds a line to the last block, or starts a paragraph if that is closed.
func (s *splitter) extend(line string, number int) {
	if s.closed {
		s.start(block{kind: paragraph, line: number})
	}
	if s.afterBlank {
		s.last().lines = append(s.last().lines, "")
	}
	s.last().lines, s.afterBlank = append(s.last().lines, line), false
}

func indentOf(line string) int {
	margin := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	return len(margin) + 3*strings.Count(margin, "\t")
}
