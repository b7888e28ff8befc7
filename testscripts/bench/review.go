package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

func review() []comparison {
	dir, file := changedTree()
	return []comparison{{
		work: "`review` of 50 changed files with an instant model",
		ours: func(bin string) probe {
			r := newReviewer(bin, dir, 0)
			return func() float64 { return r.firstRound().took }
		},
		against: "`shared_diff` of them", theirs: sharedDiff(built("now"), dir),
		unit: "ms", rounds: 30, target: 3,
	}, {
		work: "new input of a second round, after a one-line fix",
		ours: func(bin string) probe {
			return func() float64 {
				r := newReviewer(bin, dir, 0)
				id := r.firstRound().id
				edit(file, "// Changed.", "// Fixed.")
				defer edit(file, "// Fixed.", "// Changed.")
				return r.round(fmt.Sprintf(`{"review_id":%q}`, id), "// Fixed.", 1).newInput
			}
		},
		against: "that of the first round", theirs: func() float64 { return newReviewer(built("now"), dir, 0).firstRound().newInput },
		unit: "KiB", rounds: 1, target: 0.05,
	}}
}

// memory reviews a branch on which nothing is new.
func memory() []comparison {
	dirs, servers := map[string]string{}, map[string]*reviewer{}
	prepare := func(bin string) *reviewer {
		if servers[bin] == nil {
			dirs[bin], _ = changedTree()
			servers[bin] = workedOn(bin, dirs[bin])
		}
		return servers[bin]
	}
	prepare(built("now"))
	compare := func(what, arguments string) comparison {
		return comparison{
			work: "`review` of " + what + " with nothing new, after 200 rounds",
			ours: func(bin string) probe {
				r := prepare(bin)
				return func() float64 {
					again := r.round(arguments, "", 0)
					if again.requests > 0 && bin == built("now") {
						log.Fatalf("it made %d requests", again.requests)
					}
					return again.took
				}
			},
			against: "`git status` + `git diff HEAD`", theirs: statusAndDiff(dirs[built("now")]),
			unit: "ms", rounds: 30, target: 2,
		}
	}
	return []comparison{compare("uncommitted work", `{"path":"app"}`), compare("the branch", `{"path":"app","base":"main"}`)}
}

// workedOn takes a changed tree through 200 rounds on a branch. Each follows an edit, one
// in five finds a defect, and one in twenty is committed.
func workedOn(bin, dir string) *reviewer {
	r, files := newReviewer(bin, dir, 0), strings.Fields(git(dir, "diff", "--name-only"))
	git(dir, "switch", "-qc", "topic")
	r.round(`{"path":"app"}`, "// Changed.", changedFiles)
	for i := 1; i < 200; i++ {
		if i%20 == 0 {
			git(dir, "commit", "-qam", "Go on")
		}
		line := fmt.Sprintf("// %s %d.", map[bool]string{true: "Defect", false: "Edit"}[i%5 == 0], i)
		edit(filepath.Join(dir, files[i%len(files)]), "\npackage ", "\n"+line+"\npackage ")
		r.round(`{"path":"app"}`, line, 1)
	}
	return r
}

// A model finishes every review after a delay. It leaves its requests unparsed until
// the clock has stopped.
type model struct {
	url string

	mu       sync.Mutex
	requests []string
}

var sentDefect = regexp.MustCompile(`=== (\S+) .* \+ (// Defect \d+\.)`)

func newModel(delay time.Duration) *model {
	m := new(model)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !strings.HasSuffix(request.URL.Path, "/completions") { // It is being asked for its context.
			http.NotFound(w, request)
			return
		}
		body := string(must(io.ReadAll(request.Body)))
		m.mu.Lock()
		m.requests = append(m.requests, body)
		m.mu.Unlock()
		time.Sleep(delay)
		calls := `{"index":0,"id":"a","function":{"name":"finish_review","arguments":{"summary":"Done.","defects":0}}}`
		if strings.Contains(body, "+ // Defect ") {
			found := sentDefect.FindStringSubmatch(body)
			calls += fmt.Sprintf(`,{"index":1,"id":"b","function":{"name":"report_finding","arguments":{"path":%q,"line":1,"quote":%q,"severity":"low","title":"T","detail":"D"}}}`, found[1], found[2])
		}
		delta := `{"tool_calls":[` + calls + `]}`
		if !strings.Contains(body, `"name":"finish_review"`) { // The revision to compare with may be older than that tool.
			delta = `{"content":"Done."}`
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"choices":[{"delta":%s,"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n", delta)
	}))
	m.url = server.URL + "/v1"
	return m
}

// take returns the requests since it last did.
func (m *model) take() (requests []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests, m.requests = m.requests, nil
	return requests
}

// A reviewer is a server with a model.
type reviewer struct {
	client *client
	model  *model
	seen   []string // These are the tools and messages of earlier requests.
	rounds int
}

func newReviewer(bin, dir string, delay time.Duration) *reviewer {
	m := newModel(delay)
	return &reviewer{client: connect(newHome(bin, dir, m.url).Command("mcp-serve")), model: m}
}

type round struct {
	id       string
	took     float64
	requests int
	sent     string
	// newInput is the KiB of its tools and messages, less the start of each that an earlier one had.
	newInput float64
}

// firstRound gives a new focus, so that it is another reviewer's.
func (r *reviewer) firstRound() round {
	r.rounds++
	return r.round(fmt.Sprintf(`{"path":"app","focus":"%d"}`, r.rounds), "// Changed.", changedFiles)
}

// round runs the review tool, and checks that the model was sent the added line so many times.
func (r *reviewer) round(arguments, added string, times int) round {
	text, took := r.client.runtimeTool("review", arguments)
	result := parse[struct {
		ID         string `json:"review_id"`
		State      string
		Unreviewed []string
	}](text)
	requests := r.model.take()
	sent := strings.Join(requests, "")
	if n := strings.Count(sent, "+ "+added+`\n`); n != times || result.State != "finished" || len(result.Unreviewed) > 0 {
		log.Fatalf("%d changes were sent, want %d: %.1000s", n, times, text)
	}
	size := 0
	for _, body := range requests {
		request := parse[struct{ Tools, Messages []json.RawMessage }](body)
		for _, item := range append(request.Tools, request.Messages...) {
			size += len(item) - r.cached(string(item))
		}
	}
	return round{id: result.ID, took: took, requests: len(requests), sent: sent, newInput: float64(size) / 1024}
}

// cached returns the length of the longest start that an item shares with an earlier one.
func (r *reviewer) cached(item string) (longest int) {
	for _, earlier := range r.seen {
		n := 0
		for n < min(len(item), len(earlier)) && item[n] == earlier[n] {
			n++
		}
		longest = max(longest, n)
	}
	if longest < len(item) {
		r.seen = append(r.seen, item)
	}
	return longest
}
