package reliability

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"openprogram.internal/testscripts/internal/fakemodel"
	"openprogram.internal/testscripts/internal/host"
)

// TestAReviewRemembers holds reviews to what git says of the code, through any run of
// edits, commits, amends, rebases, stashes and switches. Its model reports a marked line
// only when it is sent that, so every other verdict must come from memory.
func TestAReviewRemembers(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	const desks, reviewsADay = 2, 30
	counts := &trialCounts{of: map[string]map[string]int{}}
	for desk := range desks {
		t.Run(fmt.Sprint(desk), func(t *testing.T) {
			t.Parallel()
			for n := range size(2, 100) {
				d := newDay(t, n, counts)
				for range reviewsADay {
					if err := d.workAndReview(); err != nil {
						t.Fatalf("day %d: %v\n%s", n, err, strings.Join(d.story, "\n"))
					}
				}
				must(t, stop(d.host.Conn))
			}
		})
	}
	t.Cleanup(func() {
		counts.log(t)
		counts.expect(t, "reviews", "failed from memory", "passed from memory", "failed", "passed")
	})
}

// A day is the work in one repository.
type day struct {
	*site
	repo   *workplace
	host   *host.Client
	counts *trialCounts
	story  []string
	// dismissed are the lines that the owner has dismissed, and paid the patches that have been sent.
	dismissed, paid map[string]bool

	mu sync.Mutex // It guards the rest.
	// These are the two sides of the change under review, and the files that the model was sent.
	from, to map[string]string
	branch   string
	sent     []string
	// closed has the findings that the model has closed, each with the text in which it did.
	closed map[string]bool
}

func newDay(t *testing.T, n int, counts *trialCounts) *day {
	t.Helper()
	d := &day{counts: counts, dismissed: map[string]bool{}, paid: map[string]bool{}, closed: map[string]bool{}}
	d.site = newSite(t, d.reply)
	d.WriteConfig(fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": ["review", "shared_diff"]}, "projects": ["~/src"],
		"providers": {"local": %s}, "agents": {"main": {"model": "local/small"}},
	}`, d.model.Provider(fakemodel.Chat)))
	var err error
	d.repo, err = newWorkplace(filepath.Join(d.Dir, "src/app"), random(t, n))
	must(t, err)
	d.prepare = func(cmd *exec.Cmd) { cmd.Dir = d.repo.dir }
	d.host = d.Connect(host.Options{Prepare: d.prepare})
	return d
}

var (
	sentEdit    = regexp.MustCompile(`^[ \d]+(?:\+ |- guard against )(defect \d+)`)
	openFinding = regexp.MustCompile(`^\{"id":"(\w+)","path":"project/(.*?)".*"quote":"(defect \d+)".*"detail"`)
)

// reply reports the defects that it is sent, and closes the findings whose defects are gone.
func (d *day) reply(req *fakemodel.Request) fakemodel.Reply {
	d.mu.Lock()
	defer d.mu.Unlock()
	var (
		closes, reports []fakemodel.Call
		name            string
	)
	for line := range strings.Lines(req.Prompt()) {
		if m := fileHeader.FindStringSubmatch(line); m != nil {
			name = filepath.Base(m[1])
			d.sent = append(d.sent, name)
		} else if m := openFinding.FindStringSubmatch(line); m != nil && !slices.Contains(defectsIn(d.to[m[2]]), m[3]) {
			d.closed[d.branch+m[1]+d.to[m[2]]] = true
			closes = append(closes, fakemodel.Call{Name: "close_finding", Arguments: fmt.Sprintf(`{"id":%q}`, m[1])})
		} else if m := sentEdit.FindStringSubmatch(line); m != nil && slices.Contains(defectsIn(d.to[name]), m[1]) {
			number := slices.Index(strings.Split(d.to[name], "\n"), m[1]) + 1
			reports = append(reports, fakemodel.Call{Name: "report_finding", Arguments: fmt.Sprintf(
				`{"path":%q,"line":%d,"quote":%q,"severity":"high","title":"It is marked","detail":"So it is wrong."}`, name, number, m[1])})
		}
	}
	finish := fakemodel.Call{Name: "finish_review", Arguments: fmt.Sprintf(`{"summary":"Done.","defects":%d}`, len(reports))}
	return fakemodel.Reply{Calls: slices.Concat(reports, closes, []fakemodel.Call{finish})}
}

// An askedChange is one way to name a change, with the revisions of its two sides.
type askedChange struct{ flags, arguments, from, to string }

func (d *day) workAndReview() error {
	rng := d.repo.rng
	for range rng.IntN(5) {
		what, err := d.repo.step()
		if d.story = append(d.story, what); err != nil {
			return err
		}
	}
	const fork = "$(git merge-base main HEAD)"
	branch := askedChange{"--branch", `{"branch":true}`, fork, ""}
	asked := pick(rng, branch, askedChange{"", `{}`, "HEAD", ""}, askedChange{"--staged", `{"staged":true}`, "HEAD", ":0"},
		askedChange{"--branch --staged", `{"branch":true,"staged":true}`, fork, ":0"},
		askedChange{"--base main..HEAD", `{"base":"main..HEAD"}`, fork, "HEAD"})
	if status, _ := d.repo.sh("git status --porcelain"); status == "" && asked.flags == "" {
		asked.from = fork
	}
	d.lookAt(asked)

	result, failed, err := d.review(asked, oneIn(rng, 2))
	d.mu.Lock()
	defer d.mu.Unlock()
	d.story = append(d.story, fmt.Sprintf("review %s: sent %s: %+v", asked.flags, d.sent, result))
	if err != nil {
		return err
	}
	if err := errors.Join(d.judge(result, failed, asked.from == fork), d.charge()); err != nil {
		return err
	}
	d.counts.add("reviews", map[bool]string{true: "failed", false: "passed"}[failed]+map[bool]string{true: " from memory"}[d.sent == nil])
	if failed && oneIn(rng, 8) {
		f := result.Findings[0]
		d.dismissed[f.Quote], d.story = true, append(d.story, "dismiss "+f.ID)
		_, err = d.run("mcp-serve", "review", "dismiss", f.ID, "It is meant.")
	}
	return err
}

func (d *day) lookAt(asked askedChange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.from, d.to, d.sent = d.repo.texts(asked.from), d.repo.texts(asked.to), nil
	d.branch, _ = d.repo.sh("git branch --show-current")
	if asked.to != "" {
		return
	}
	// What is staged counts where the working tree has put a file back as it was.
	head := d.repo.texts("HEAD")
	for name, staged := range d.repo.texts(":0") {
		if d.to[name] == d.from[name] && staged != head[name] {
			d.to[name] = staged
		}
	}
}

type rememberedResult struct {
	Verdict  string
	Findings []struct{ ID, Status, Path, Quote string }
}

func (d *day) review(asked askedChange, byHost bool) (result rememberedResult, failed bool, err error) {
	if byHost {
		result, err = decode[rememberedResult](d.host.RuntimeTool("review", json.RawMessage(asked.arguments)))
		return result, result.Verdict == "findings", err
	}
	out, err := d.run("mcp-serve", strings.Fields("review --format json --fail-on high "+asked.flags)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 3 {
		failed, err = true, nil
	}
	return result, failed, errors.Join(err, json.Unmarshal(out, &result))
}

// judge wants one open finding for each defect that the change brings in and the owner has
// not dismissed, and no other. A change that starts after the branch does may also list
// those that its files already had.
func (d *day) judge(result rememberedResult, failed, isWholeBranch bool) error {
	var want, got []string
	for _, name := range workFiles() {
		for _, line := range defectsIn(d.to[name]) {
			if !d.dismissed[line] && !slices.Contains(defectsIn(d.from[name]), line) {
				want = append(want, line)
			}
		}
	}
	anyOpen := false
	for _, f := range result.Findings {
		anyOpen = anyOpen || f.Status == "open"
		wasThere := slices.Contains(defectsIn(d.from[f.Path]), f.Quote) && slices.Contains(defectsIn(d.to[f.Path]), f.Quote)
		if strings.Contains(d.to[f.Path], "guard against "+f.Quote+".") && d.sent == nil && !d.closed[d.branch+f.ID+d.to[f.Path]] {
			continue // The line is there, and this version was finished before any reviewer had been asked about it.
		}
		if f.Status == "open" && (isWholeBranch || !wasThere || d.dismissed[f.Quote]) {
			got = append(got, f.Quote)
		}
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) || failed != anyOpen || result.Verdict == "incomplete" {
		return fmt.Errorf("the open findings are %q, want %q; it failed: %t", got, want, failed)
	}
	return nil
}

// charge fails if a file was sent whose patch had been sent before.
func (d *day) charge() error {
	for _, name := range d.sent {
		patch := fmt.Sprint(name, version(strings.Split(d.to[name], "\n")).marksFrom(strings.Split(d.from[name], "\n")))
		if d.paid[patch] {
			return fmt.Errorf("%s was sent twice", patch)
		}
		d.paid[patch] = true
	}
	return nil
}
