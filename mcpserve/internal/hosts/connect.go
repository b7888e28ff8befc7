package hosts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"openprogram.internal/mcpserve/internal/edit"
	"openprogram.internal/mcptoken"
)

// A Request is what the owner wants done to a host's config.
type Request struct {
	Remove, DryRun bool
	// Named is true if the owner named the host. Only then is an entry touched
	// that starts another installation, whose rules may be narrower.
	Named bool
}

// An Outcome is what became of the entry, or would have in a dry run.
type Outcome int

// The outcomes that write the file come last, from Added on.
const (
	Absent Outcome = iota
	Current
	Foreign // It starts another installation.
	Added
	Updated
	Removed
)

// Writes reports whether the outcome changes the file.
func (o Outcome) Writes() bool { return o >= Added }

// A Report is the result of [Host.Connect]. It never holds the token.
type Report struct {
	Outcome Outcome
	File    string
	Notes   []string
}

// Connect adds, updates or removes the entry in the host's user-level config.
// On an error, the file is as it was.
func (h Host) Connect(s Server, r Request) (Report, error) {
	path := h.File(s.Machine)
	// The first look takes no lock, since that would make the host's directory.
	report, _, err := h.plan(path, s, r)
	if err != nil || r.DryRun || !report.Outcome.Writes() {
		return report, err
	}
	file, err := edit.Lock(path)
	if err != nil {
		return report, h.writeError(path, err)
	}
	defer file.Close()
	report, content, err := h.plan(path, s, r)
	if err != nil || !report.Outcome.Writes() {
		return report, err
	}
	if err := file.Replace(content); err != nil {
		return report, h.writeError(path, err)
	}
	return report, nil
}

func (h Host) writeError(path string, err error) error {
	return fmt.Errorf("%s cannot be written: %w; check its directory's mode and free space, or merge what `mcp-serve host %s` prints by hand",
		path, edit.WithoutPath(err), h.Name)
}

// plan returns what the request does to the file, and its new content.
func (h Host) plan(path string, s Server, r Request) (Report, []byte, error) {
	e, err := h.read(path)
	if err != nil {
		return Report{}, nil, err
	}
	report := Report{File: path}
	existed, other := e.exists(), e.otherStateDir(s)
	switch {
	case other != "" && (!r.Named || e.isWrapped(s) && !r.Remove):
		report.Outcome, report.Notes = Foreign, []string{e.howToSwitch(s, other)}
	case r.Remove && existed:
		report.Outcome, err = Removed, e.doc.Remove(e.key()...)
	case !r.Remove:
		err = e.update(s)
		switch {
		case !existed:
			report.Outcome = Added
		case e.changed() || isExposed(path):
			report.Outcome = Updated
		default:
			report.Outcome = Current
		}
		report.Notes = e.connectNotes(s, report, other)
	}
	if err != nil {
		return report, nil, fmt.Errorf("%s was left alone, as %w", path, err)
	}
	return report, e.doc.Bytes(), nil
}

func (e *entry) howToSwitch(s Server, other string) string {
	if e.isWrapped(s) {
		return fmt.Sprintf("it uses %s, through %s; to have it use %s, edit it", other, e.command(), s.StateDir)
	}
	return fmt.Sprintf("it uses %s; to have it use %s, run `mcp-serve connect %s`", other, s.StateDir, e.Name)
}

func (e *entry) connectNotes(s Server, report Report, other string) (notes []string) {
	if e.isWrapped(s) {
		notes = append(notes, fmt.Sprintf("It starts %s, which was kept with its arguments. Have that run mcp-serve with --host %s.", e.command(), e.Name))
	} else if report.Outcome.Writes() {
		words := make([]string, len(e.argv))
		for i, word := range e.argv {
			words[i] = mcptoken.ShellQuote(word)
		}
		notes = append(notes, "It starts: "+strings.Join(words, " "))
	}
	if other != "" {
		notes = append(notes, fmt.Sprintf("Until now it used %s.", other))
	}
	if e.fetchesToken() {
		notes = append(notes, fmt.Sprintf("It has %s fill the token in, which was kept. See that it gets the one in %s.", e.Name, s.StateDir.TokenFile()))
	} else if target, err := os.Readlink(report.File); err == nil && report.Outcome.Writes() {
		notes = append(notes, fmt.Sprintf("That file links to %s. The token is a secret: keep it out of anything that gets committed.", target))
	}
	if report.Outcome == Added {
		notes = append(notes, e.advice(s)...)
	}
	return notes
}

// isExposed reports whether other users may read the file.
func isExposed(path string) bool {
	const groupAndOthers fs.FileMode = 0o077
	info, err := os.Stat(path)
	return err == nil && info.Mode()&groupAndOthers != 0
}

const tokenPlaceholder = "PASTE_YOUR_TOKEN_HERE"

// Render returns a whole JSON or TOML document that holds the entry alone, and
// notes on where it goes and what to expect. Without a token, the entry has a
// placeholder.
func (h Host) Render(s Server) (text string, notes []string, err error) {
	notes = []string{
		fmt.Sprintf("Merge this into %s, then restart %s. Or let `mcp-serve connect %[2]s` merge it.", h.File(s.Machine), h.Name),
		"The token is a secret: keep the entry out of a project's own config, and of anything else that gets committed.",
	}
	if s.Token == "" {
		notes = append(notes, fmt.Sprintf("Replace %s with the token that `mcp-token create` printed, or export %s and run this again.", tokenPlaceholder, mcptoken.EnvVar))
	}
	s.Token = cmp.Or(s.Token, tokenPlaceholder)
	e, err := h.parse(nil)
	if err != nil {
		return "", nil, err
	}
	if err := e.update(s); err != nil {
		return "", nil, err
	}
	return string(e.doc.Bytes()), append(notes, e.advice(s)...), nil
}

// A Problem is something wrong with a host's entry.
type Problem struct {
	// Fatal is true if the host cannot use the server.
	Fatal bool
	// Detail ends with the fix, and never holds a token.
	Detail string
}

// Check reports whether the host's config has an entry, and what is wrong with
// it. A config that cannot be parsed counts if it has the entry's name.
func (h Host) Check(s Server) (connected bool, problems []Problem) {
	path := h.File(s.Machine)
	add := func(fatal bool, format string, args ...any) {
		problems = append(problems, Problem{Fatal: fatal, Detail: fmt.Sprintf(format, args...)})
	}
	e, err := h.read(path)
	if err != nil && e != nil && bytes.Contains(e.original, []byte(entryName)) {
		add(true, "%v", err)
	}
	if err != nil || !e.exists() {
		return problems != nil, problems
	}
	if h.layout.strict && !json.Valid(bytes.TrimPrefix(e.original, []byte("\uFEFF"))) {
		add(false, "%s has a comment or a trailing comma, which %s may refuse; take it out", path, h.Name)
	}
	if other := e.otherStateDir(s); other != "" {
		add(false, "its entry in %s was not checked, as %s", path, e.howToSwitch(s, other))
		return true, problems
	}

	fix := fmt.Sprintf("run `mcp-serve connect %s`, and restart %[1]s", h.Name)
	command := e.command()
	found, err := exec.LookPath(command)
	switch {
	case h.expandsIn(command) && command != s.Command: // Only the host knows what it names.
	case err != nil && e.isWrapped(s):
		add(true, "its entry in %s starts %s, which cannot be run from here; correct its command", path, command)
	case err != nil:
		add(true, "its entry in %s starts %q, which is missing or cannot be run; %s", path, command, fix)
	case !e.isWrapped(s) && !edit.SameFile(found, s.Command):
		add(false, "its entry in %s starts %s, and this is %s; %s", path, found, s.Command, fix)
	}
	if s.Token != "" && !e.fetchesToken() && strings.TrimSpace(e.token) != s.Token && (e.token != "" || !e.isWrapped(s)) {
		add(true, "its entry in %s does not hold the current token; %s", path, fix)
	}
	if isExposed(path) && !e.fetchesToken() {
		add(false, "other users can read the token in %s; %s", path, fix)
	}

	if e.isOutdated(s) {
		add(false, "its entry in %s lacks flags, variables or a time limit that this release and config need; %s", path, fix)
	}
	return true, problems
}

// isOutdated reports whether an update would change more than the command and
// the token, which have checks of their own.
func (e *entry) isOutdated(s Server) bool {
	oldFlags := !e.isWrapped(s) && !slices.Equal(e.flags(), e.updatedFlags(s))
	return oldFlags || cmp.Or(e.forwardVariables(s), e.raiseTimeout(s)) == nil && e.changed()
}
