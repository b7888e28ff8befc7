package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"openprogram.internal/testscripts/internal/host"
)

func briefing() []comparison {
	return []comparison{overhead(), parts(), preparing()}
}

// overhead is what every request of a review carries, under the starter config.
func overhead() comparison {
	return comparison{
		work: "instructions and tools in a review's request, with the starter config",
		ours: func(bin string) probe {
			dir, m := newFiles(1, 1), newModel(0)
			home := host.At(nil, bin, tempDir())
			home.Token = output(home.Command("mcp-token", "create"))
			output(home.Command("mcp-serve", "init", "--model", "local/bench", "--base-url", m.url, "--projects", dir))
			output(home.Command("mcp-serve", "review", "--project", dir))
			request := parse[struct {
				Tools    json.RawMessage
				Messages []json.RawMessage
			}](m.take()[0])
			return func() float64 { return float64(len(request.Tools)+len(request.Messages[0])) / 1000 }
		},
		against: "the limit", theirs: func() float64 { return 7 },
		unit: "kB", rounds: 1, target: 1,
	}
}

// newFiles makes a repository with so many untracked files of so many lines.
func newFiles(files, lines int) (dir string) {
	dir = tempDir()
	git(dir, "init", "-q")
	for i := range files {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte("// Changed.\n"+strings.Repeat("A line of some twenty.\n", lines)), 0o600))
	}
	return dir
}

func parts() comparison {
	inParts := func(bin string, n int) probe {
		r := newReviewer(bin, newFiles(n, 700), time.Second) // No two of these fit in one part.
		return func() float64 {
			r.rounds++
			round := r.round(fmt.Sprintf(`{"path":"app","focus":"%d"}`, r.rounds), "// Changed.", n)
			if round.requests != n {
				log.Fatalf("it made %d requests, want %d", round.requests, n)
			}
			return round.took
		}
	}
	return comparison{
		work: "`review` of 8 parts, with a model that takes a second", ours: func(bin string) probe { return inParts(bin, 8) },
		against: "one part", theirs: inParts(built("now"), 1),
		unit: "ms", rounds: 3, target: 2.5,
	}
}

// preparing renames a function in each of 50 files, and has it call three others.
func preparing() comparison {
	dir, sources := goTree()
	var names []string
	function := regexp.MustCompile(`\nfunc ([A-Z]\w{7,})(\(.*\{\n)`)
	for i := 0; len(names) < changedFiles; i++ {
		file := filepath.Join(dir, sources[i*37%len(sources)])
		if m := function.FindStringSubmatch(string(must(os.ReadFile(file)))); m != nil && !strings.HasSuffix(file, "_test.go") {
			edit(file, m[0], "\nfunc "+m[1]+"Renamed"+m[2]+"// Changed.\n\t_ = errors.New(strings.TrimSpace(x.String()))\n")
			names = append(names, m[1])
		}
	}
	return comparison{
		work: "preparing 50 files with their related code, in a copy of Go's `src` tree",
		ours: func(bin string) probe {
			r := newReviewer(bin, dir, 0)
			// The definitions are searched for too, but the uses come first and fill the room.
			if sent := r.firstRound().sent; bin == built("now") && strings.Count(sent, "which the change removes or renames") < changedFiles/2 {
				log.Fatal("no related code was sent")
			}
			return func() float64 {
				text, took := r.client.runtimeTool("review", `{"path":"app","dry_run":true}`)
				if parse[struct{ Estimate struct{ Files int } }](text).Estimate.Files != changedFiles {
					log.Fatalf("the dry run gave %.500s", text)
				}
				return took
			}
		},
		against: "`git diff` + ripgrep for their names",
		theirs: func() float64 {
			began := time.Now()
			git(dir, "diff")
			output(command(dir, "rg", "--no-config", "--line-number", strings.Join(names, "|"), "."))
			return millisecondsSince(began)
		},
		unit: "ms", rounds: 10, target: 5,
	}
}

// scale runs the command until it has reviewed a line that was added to each of many files.
func scale() []comparison {
	const few, many = 500, 5000
	var peak float64 // in MiB, of the last review
	reviewOf := func(bin string, files int) probe {
		dir, sources := goTree()
		change(dir, sources, files)
		return func() float64 {
			m := newModel(0)
			home, began := newHome(bin, dir, m.url), time.Now()
			peak = 0
			for round, done := 1, false; !done; round++ {
				cmd := home.Command("mcp-serve", "review", "--project", dir)
				out, err := cmd.CombinedOutput()
				if done = err == nil; !done && round == 20 {
					log.Fatalf("the review does not end: %.1000s", out)
				}
				peak = max(peak, mebibytes(cmd.ProcessState))
			}
			took := millisecondsSince(began)
			if n := strings.Count(strings.Join(m.take(), ""), `+ // Changed.\n`); n != files {
				log.Fatalf("%d changes were sent, want %d", n, files)
			}
			return took
		}
	}
	large := map[string]probe{}
	ofMany := func(bin string) probe {
		if large[bin] == nil {
			large[bin] = reviewOf(bin, many)
		}
		return large[bin]
	}
	return []comparison{{
		work: "`mcp-serve review` of 5,000 changed files in a copy of Go's `src` tree", ours: ofMany,
		against: "500 of them", theirs: reviewOf(built("now"), few),
		unit: "ms", rounds: 3, target: 12,
	}, {
		work: "the most memory (RSS) of that review",
		ours: func(bin string) probe {
			return func() float64 {
				ofMany(bin)()
				return peak
			}
		},
		against: "the limit", theirs: func() float64 { return 256 },
		unit: "MiB", rounds: 1, target: 1,
	}}
}

func mebibytes(ended *os.ProcessState) float64 {
	peak := float64(ended.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // It counts bytes, where Linux counts kibibytes.
		peak /= 1024
	}
	return peak
}
