package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"openprogram.internal/runtime/escape"
)

// A stickyWriter keeps its first error for the end of the program, so that
// commands can print without checking.
type stickyWriter struct {
	w   *os.File
	err error
}

func (s *stickyWriter) Write(p []byte) (int, error) {
	if s.err == nil {
		_, s.err = s.w.Write(p)
	}
	return len(p), nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// supportsANSI reports whether a stream can show colour and redraw a line.
func supportsANSI(stream any) bool { return isTerminal(stream) && os.Getenv("TERM") != "dumb" }

// excerpt is the start of text, for a table's cell.
func excerpt(text string) string {
	const width = 80
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) > width {
		return string([]rune(text)[:width-1]) + "…"
	}
	return text
}

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

// println prints stored text, ending in one newline.
func (p *program) println(text string) {
	fmt.Fprintln(p.stdout, strings.TrimSuffix(escape.Terminal(text), "\n"))
}

func (p *program) printJSON(v any) error {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	p.println(out.String())
	return nil
}

// A row is one item of a listing. With --json, the row itself is marshalled.
type row interface{ cells() []string }

// list prints rows as a table under the tab-separated header, or as JSON.
func list[R row](p *program, header string, rows []R) error {
	if p.json {
		return p.printJSON(append([]R{}, rows...))
	}
	if len(rows) == 0 {
		fmt.Fprintln(p.stderr, "Nothing found.")
		return nil
	}
	fmt.Fprint(p.stdout, table(header, rows))
	return nil
}

func table[R row](header string, rows []R) string {
	var padded, out strings.Builder
	oneLine := strings.NewReplacer("\n", `\n`, "\t", `\t`)
	w := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, header)
	for _, r := range rows {
		cells := r.cells()
		for i := range cells {
			cells[i] = oneLine.Replace(escape.Terminal(cells[i]))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A Builder never fails.
	for line := range strings.Lines(padded.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}

func rowsOf[T any, R row](items []T, toRow func(T) R) []R {
	rows := make([]R, len(items))
	for i, item := range items {
		rows[i] = toRow(item)
	}
	return rows
}

// inProject is the part of a row that says where its subject belongs.
type inProject struct {
	Project string `json:"project,omitempty"`
}

func (in inProject) project() string { return in.Project }

func projectLabel(project string) string { return cmp.Or(project, "global") }

type projectRow interface {
	row
	project() string
}

// listByProject is [list] with a column for the project, unless every row is global.
func listByProject[R projectRow](p *program, header string, rows []R) error {
	if p.json || !slices.ContainsFunc(rows, func(r R) bool { return r.project() != "" }) {
		return list(p, header, rows)
	}
	// The last column is the wide one.
	beforeLast := func(cells []string, cell string) plainRow { return slices.Insert(cells, len(cells)-1, cell) }
	header = strings.Join(beforeLast(strings.Split(header, "\t"), "PROJECT"), "\t")
	return list(p, header, rowsOf(rows, func(r R) plainRow { return beforeLast(r.cells(), projectLabel(r.project())) }))
}

type plainRow []string

func (r plainRow) cells() []string { return r }

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
