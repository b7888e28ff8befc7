// Bench measures mcp-serve against a bare go-sdk server, ripgrep and git. Run it
// through scripts/bench, which builds the programs that it starts.
//
// A wrong answer ends the run. A missed target is only reported, and so is a
// figure that is worse than that of the revision named by --against.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// tolerance is the greatest ratio to the other revision that does not count as worse.
const tolerance = 1.10

// A probe does the work once, checks the answer, and returns what it cost.
type probe func() float64

// A comparison is one line of the table.
type comparison struct {
	work string
	// ours sets up the probe for the build of mcp-serve in the directory bin.
	ours    func(bin string) probe
	against string
	theirs  probe
	unit    string
	rounds  int
	target  float64 // This is the most that ours may cost, in multiples of theirs.
}

func main() {
	rows := map[string]func() []comparison{
		"start": start, "idle": idle, "grep": grep, "search": search, "diff": diff, "review": review, "memory": memory,
		"briefing": briefing, "scale": scale,
	}
	names := slices.Sorted(maps.Keys(rows))
	against := flag.String("against", "", "also measure the git revision `REV`, and compare the two builds")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: scripts/bench [--against REV] [%s]...\n", strings.Join(names, "|"))
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() > 0 {
		if slices.ContainsFunc(flag.Args(), func(name string) bool { return rows[name] == nil }) {
			flag.Usage()
			os.Exit(2)
		}
		names = flag.Args()
	}

	fmt.Printf("%d cores, %s/%s, %s.\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	head, rule := "| Work | Median | Against | Median | Ratio | Target | Result |", "|---|--:|---|--:|--:|---|---|"
	if *against != "" {
		head, rule = head+" Median at "+*against+" | Ratio | Result |", rule+"--:|--:|---|"
	}
	fmt.Printf("%s\n%s\n", head, rule)
	for _, name := range names {
		for _, c := range rows[name]() {
			fmt.Println(c.measure(*against != ""))
		}
	}
}

// measure runs the comparison, and returns its line of the table.
func (c comparison) measure(withRevision bool) string {
	probes := []probe{c.theirs, c.ours(built("now"))}
	if withRevision {
		probes = append(probes, c.ours(built("against")))
	}
	m := medians(c.rounds, probes)
	line := fmt.Sprintf("| %s | %.4g %s | %s | %.4g %s | %.3g× | ≤ %g× | %s |",
		c.work, m[1], c.unit, c.against, m[0], c.unit, m[1]/m[0], c.target, judge(m[1]/m[0], c.target, "met", "**missed**"))
	if withRevision {
		line += fmt.Sprintf(" %.4g %s | %.3g× | %s |", m[2], c.unit, m[1]/m[2], judge(m[1]/m[2], tolerance, "ok", "**worse**"))
	}
	return line
}

// medians runs each probe once a round, and rotates their order, so that drift
// and noise fall on all alike. A tenth more rounds come first, and do not count.
func medians(rounds int, probes []probe) []float64 {
	warmUp := rounds / 10
	costs := make([][]float64, len(probes))
	for round := range warmUp + rounds {
		for turn := range probes {
			i := (round + turn) % len(probes)
			costs[i] = append(costs[i], probes[i]())
		}
	}
	middle := make([]float64, len(probes))
	for i := range probes {
		middle[i] = slices.Sorted(slices.Values(costs[i][warmUp:]))[rounds/2]
	}
	return middle
}

func judge(ratio, limit float64, within, beyond string) string {
	if ratio <= limit {
		return within
	}
	return beyond
}

// built returns the path of something that scripts/bench has put beside this program.
func built(name string) string { return filepath.Join(filepath.Dir(must(os.Executable())), name) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
