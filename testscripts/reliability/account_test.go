package reliability

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/host"
)

// Each path that git lists as changed is in exactly one row of a review's account,
// and the verdict follows from the rows.
func TestAReviewAccountsForEveryPathThatGitLists(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	var (
		mu    sync.Mutex
		tally = map[string]int{}
	)
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%s: %d", what, tally[what])
		}
	})
	for i := range size(24, 1500) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			r := newSampleRepo(t, random(t, 0))
			for _, byTool := range []bool{false, r.chance(5)} {
				subject, rows := r.chooseSubject(byTool)
				r.checkReview(subject, rows, byTool)
				mu.Lock()
				tally["reviews that are "+verdictOf(rows)]++
				for _, row := range rows {
					tally["paths that are "+cmp.Or(row.fate, "untracked and hidden")]++
				}
				mu.Unlock()
			}
			if t.Failed() {
				t.Logf("the repository was made by:\n%s", strings.Join(r.steps, "\n"))
			}
		})
	}
}

// A reviewSubject is the arguments of the tool review.
type reviewSubject struct {
	Staged  bool     `json:"staged,omitempty"`
	Branch  bool     `json:"branch,omitempty"`
	Base    string   `json:"base,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Paths   []string `json:"path,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
}

func (s reviewSubject) flags() []string {
	flags := []string{fmt.Sprint("--staged=", s.Staged), fmt.Sprint("--branch=", s.Branch)}
	if s.Base != "" {
		flags = append(flags, "--base", s.Base)
	}
	if s.Commit != "" {
		flags = append(flags, "--commit", s.Commit)
	}
	for _, glob := range s.Exclude {
		flags = append(flags, "--exclude", glob)
	}
	return slices.Concat(flags, []string{"--"}, s.Paths)
}

// chooseSubject also returns the rows that a review of it should have.
func (r *sampleRepo) chooseSubject(byTool bool) (s reviewSubject, rows []accountRow) {
	head := r.revision("HEAD")
	span := gitSpan{from: head}
	switch kind := r.rng.IntN(10); {
	case kind < 2:
		s.Branch, span.from = true, r.fork()
	case kind < 3 && r.revision("topic") == head && head != emptyTree:
		s.Base, span.from = "main", r.fork()
	case kind < 4 && r.revision("HEAD~1") != emptyTree:
		s.Base, span.from = "HEAD~1", r.revision("HEAD~1")
	case kind < 5 && head != emptyTree:
		s.Commit, span = "HEAD", gitSpan{r.revision("HEAD~1"), head}
	}
	if s.Commit == "" && r.chance(2) {
		s.Staged, span.to = true, "--cached"
	}
	for r.chance(2) {
		s.Exclude = append(s.Exclude, pick(r.rng, "*.snap", "*.pem", "*.txt", "src/", "deep", "/a b", "vendor", "src/**/*.go", "n?x*", `\[id\]`))
	}
	if r.chance(3) {
		s.Paths = r.choosePaths(span, byTool)
	}
	rows = r.account(span, s.Paths, s.Exclude)
	if span == (gitSpan{from: head}) && s.Base == "" && !slices.ContainsFunc(rows, func(row accountRow) bool { return row.fate != "" }) {
		rows = r.account(gitSpan{from: r.fork()}, s.Paths, s.Exclude)
	}
	return s, rows
}

// choosePaths takes changed paths and their folders. It leaves out those that are
// hidden, and those that lead to another repository or folder.
func (r *sampleRepo) choosePaths(span gitSpan, byTool bool) (paths []string) {
	for _, c := range r.changes(span) {
		name := pick(r.rng, c.old.path, c.new.path, path.Dir(c.new.path))
		leadsAway := false
		for dir := name; dir != "."; dir = path.Dir(dir) {
			_, err := r.tree.Readlink(dir)
			leadsAway = leadsAway || r.isRepository(dir) || err == nil && (dir != name || r.isFolder(dir))
		}
		// The command takes only UTF-8, and a name that is not on disk may be read as a position or as Windows has it.
		_, missing := r.tree.Lstat(name)
		isMisread := !byTool && !utf8.ValidString(name) || missing != nil && strings.ContainsAny(name, `:\`)
		if name != "." && !leadsAway && !isMisread && !r.hides(name) && !r.hides(name+"/") && r.chance(5) {
			paths = append(paths, name)
		}
	}
	return paths
}

func (r *sampleRepo) isFolder(name string) bool {
	info, err := r.tree.Stat(name)
	return err == nil && info.IsDir()
}

func verdictOf(rows []accountRow) string {
	has := func(fate string) bool {
		return slices.ContainsFunc(rows, func(row accountRow) bool { return row.fate == fate })
	}
	switch {
	case has("hidden") || has("unreviewed"):
		return "incomplete"
	case has("sent"):
		return "clean"
	}
	return "empty"
}

const accountConfig = `{
	"mcp_server": {"exposed_tools": ["shared_diff", "shared_read", "review"]},
	"projects": [%q],
	"permission_rules": {"deny": ["shared_read(project/private/**)"]},
	"providers": {"local": %s},
	"agents": {"main": {"model": "local/small", "context_tokens": 200000}},
}`

// review has a new installation review the subject, with a reviewer that finds
// nothing. It returns the result, and all that the reviewer was sent.
func (r *sampleRepo) review(s reviewSubject, byTool bool, wantCode int) (result, sent string) {
	model := fakemodel.Start(r.t, func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "finish_review", Arguments: `{"summary":"Fine.","defects":0}`}}}
	}, fakemodel.Options{})
	home := host.NewHome(r.t, build.Dir(r.t))
	home.WriteConfig(fmt.Sprintf(accountConfig, filepath.Dir(r.dir), model.Provider(fakemodel.Chat)))
	if byTool {
		s.Paths = slices.Clone(s.Paths)
		for i, name := range s.Paths {
			s.Paths[i] = quotedIfOdd("project/" + name)
		}
		answer, err := home.Connect(host.Options{Args: []string{"--project", r.dir}}).RuntimeTool("review", s)
		must(r.t, err)
		result = answer.Text
	} else {
		cmd := home.Command("mcp-serve", append([]string{"review", "--format", "json"}, s.flags()...)...)
		cmd.Dir = r.dir
		out, err := cmd.CombinedOutput()
		if result = string(out); cmd.ProcessState.ExitCode() != wantCode {
			r.t.Errorf("the command ended with %v, want the code %d", err, wantCode)
		}
	}
	for _, request := range model.Requests() {
		sent += request.Prompt() + "\n"
	}
	return result, sent
}

var (
	patchHeader = regexp.MustCompile(`(?m)^=== (.*?) \(`)
	nameTag     = regexp.MustCompile(`n\d+x`)
)

func (r *sampleRepo) checkReview(s reviewSubject, rows []accountRow, byTool bool) {
	verdict := verdictOf(rows)
	text, sent := r.review(s, byTool, map[string]int{"incomplete": 1}[verdict])
	fail := func(format string, args ...any) {
		r.t.Errorf("review %q, by the tool: %t: %s", s.flags(), byTool, fmt.Sprintf(format, args...))
	}
	var result struct {
		Verdict, Note string
		Unreviewed    []string
		Skipped       []struct{ Path, Reason string }
		Hidden        int
	}
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		fail("%s", text)
		return
	}

	// Each row of the account cancels one of the oracle's.
	surplus := map[string]int{"hidden": result.Hidden}
	for _, header := range patchHeader.FindAllStringSubmatch(sent, -1) {
		surplus["sent "+header[1]]++
	}
	for _, name := range result.Unreviewed {
		surplus["unreviewed "+name]++
	}
	for _, skipped := range result.Skipped {
		surplus[skipped.Reason+" "+skipped.Path]++
	}
	for _, row := range rows {
		inJSON := strings.ReplaceAll(row.path, "caf\xe9", "café")
		switch {
		case row.fate == "sent":
			surplus["sent "+quotedIfOdd("project/"+row.path)]--
		case row.fate == "hidden":
			surplus["hidden"]--
			if !byTool && !strings.Contains(result.Note, quotedIfOdd(inJSON)) {
				fail("the owner is not told that %q is hidden", row.path)
			}
		case row.fate != "" && (!row.secret || !byTool):
			surplus[row.fate+" "+inJSON]--
		}
		for _, line := range row.news {
			if !strings.Contains(sent, " + "+line+"\n") {
				fail("the reviewer was not shown %q in %q", line, row.path)
			}
		}
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	if len(surplus) > 0 || result.Verdict != verdict {
		fail("the verdict is %s, want %s; the rows too many and too few are %#v\n%s", result.Verdict, verdict, surplus, result.Note)
	}

	told := sent
	if byTool {
		told += text
	}
	for _, tag := range r.secretTags(s, rows) {
		if strings.Contains(told, tag) {
			fail("the hidden name with %s is in:\n%s", tag, told)
		}
	}
}

// secretTags are those that only hidden names have.
func (r *sampleRepo) secretTags(s reviewSubject, rows []accountRow) (tags []string) {
	known := strings.Join(s.Paths, " ")
	for _, row := range rows {
		if r.hidesName(row.path) {
			tags = append(tags, nameTag.FindAllString(row.path, -1)...)
		} else {
			known += row.path
		}
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return strings.Contains(known, tag) })
}

// quotedIfOdd is how the tools give and take a path.
func quotedIfOdd(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
