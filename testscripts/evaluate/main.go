// Evaluate measures a reviewer on bugs from a repository's history. Run it through
// scripts/evaluate, which builds the programs that it starts.
//
// Each review has a state directory of its own, and a clone that ends at the commit
// under review, so the reviewer cannot come across the fix.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// An evaluation says what is reviewed, and by whom.
type evaluation struct {
	repo, config, agent string
	// bin holds mcp-serve and mcp-token. save, unless empty, is to hold the results.
	bin, save string
}

func main() {
	log.SetFlags(0)
	home, _ := os.UserHomeDir() // Without one, the config has to be named.
	state := cmp.Or(os.Getenv("OPENPROGRAM_MCP_STATE_DIR"), filepath.Join(home, ".mcp-serve"))
	e := evaluation{bin: filepath.Dir(os.Args[0])}
	flag.StringVar(&e.config, "config", cmp.Or(os.Getenv("OPENPROGRAM_MCP_CONFIG"), filepath.Join(state, "config.json")), "take the models from `FILE`")
	flag.StringVar(&e.agent, "agent", "main", "ask the agent `NAME`")
	flag.StringVar(&e.save, "save", "", "keep each review's result in `DIR`")
	onlyTrace := flag.Bool("trace", false, "only say where each bug came in, and ask no model")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: scripts/evaluate [--build REV] [flags] REPOSITORY FIX...")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() < 2 {
		flag.Usage()
		os.Exit(2)
	}
	var err error
	if e.repo, err = git(flag.Arg(0), "rev-parse", "--absolute-git-dir"); err != nil {
		log.Fatal(err)
	}

	var bugs []bug
	for _, fix := range flag.Args()[1:] {
		b, err := trace(e.repo, fix)
		if errors.Is(err, errNoOrigin) {
			log.Printf("%s is left out: %v", fix, err)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		if bugs = append(bugs, b); *onlyTrace {
			fmt.Printf("%.10s %.10s %v\n", b.fix, b.origin, b.lines)
		}
	}
	if len(bugs) == 0 {
		log.Fatal("nothing is left to review")
	}
	if !*onlyTrace {
		if err := e.report(bugs); err != nil {
			log.Fatal(err)
		}
	}
}

// report prints a row as each review ends, and then the sums.
func (e evaluation) report(bugs []bug) error {
	fmt.Println("| Fix | Reviewed | Pointed at the fix | Findings | High and medium | Requests | Tokens |\n|---|---|---|--:|--:|--:|--:|")
	var (
		pointed, findings, tokens int
		requests                  []int
	)
	for _, b := range bugs {
		o, err := e.review(b)
		if err != nil {
			return fmt.Errorf("the review of %.10s: %w", b.origin, err)
		}
		answer, serious := "no", 0
		if slices.ContainsFunc(o.Findings, b.isPointedAt) {
			answer, pointed = "yes", pointed+1
		}
		if len(o.Unreviewed) > 0 {
			answer += ", incomplete"
		}
		for _, f := range o.Findings {
			if f.Severity != "low" {
				serious++
			}
		}
		fmt.Printf("| %.10s | %.10s | %s | %d | %d | %d | %d |\n", b.fix, b.origin, answer, len(o.Findings), serious, o.requests, o.tokens)
		findings, tokens, requests = findings+len(o.Findings), tokens+o.tokens, append(requests, o.requests)
	}
	slices.Sort(requests)
	median := float64(requests[len(requests)/2]+requests[(len(requests)-1)/2]) / 2
	fmt.Printf("\nPointed at the fix: %d of %d. Findings: %d. Median requests: %g. Tokens: %d.\n", pointed, len(bugs), findings, median, tokens)
	return nil
}

// An outcome is what one review found and cost.
type outcome struct {
	Findings         []finding
	Unreviewed       []string
	requests, tokens int
}

type finding struct {
	Severity, Path, Quote string
	Line                  int
}

func (e evaluation) review(b bug) (o outcome, _ error) {
	dir, err := os.MkdirTemp("", "evaluate")
	if err != nil {
		return o, err
	}
	defer os.RemoveAll(dir)
	state, clone := filepath.Join(dir, "state"), filepath.Join(dir, "clones", "repository")
	program := func(name string, args ...string) (string, error) {
		cmd := exec.Command(filepath.Join(e.bin, name), args...)
		cmd.Env = append(os.Environ(), "OPENPROGRAM_MCP_STATE_DIR="+state, "OPENPROGRAM_MCP_CONFIG="+filepath.Join(state, "config.json"),
			"OPENPROGRAM_MCP_PROJECT="+clone, "OPENPROGRAM_MCP_TOKEN=")
		return output(cmd, clone)
	}
	config, err := os.ReadFile(e.config)
	if err != nil {
		return o, fmt.Errorf("%w; write a config with `mcp-serve init`, or name one with --config", err)
	}
	if err := cloneAt(e.repo, b.origin, clone); err != nil {
		return o, err
	}
	if _, err := program("mcp-token", "create"); err != nil {
		return o, err
	}
	if err := os.WriteFile(filepath.Join(state, "config.json"), config, 0o600); err != nil {
		return o, err
	}
	if _, err := program("mcp-serve", "init", "--projects", filepath.Dir(clone)); err != nil {
		return o, err
	}

	// An incomplete review fails, and still prints its result.
	result, err := program("mcp-serve", "review", "--base", "HEAD^..HEAD", "--agent", e.agent, "--format", "json")
	if unreadable := json.Unmarshal([]byte(result), &o); unreadable != nil {
		return o, cmp.Or(err, unreadable)
	}
	var days []struct {
		Requests int
		Input    int `json:"input_tokens"`
		Output   int `json:"output_tokens"`
	}
	usage, err := program("mcp-serve", "usage", "--json")
	err = cmp.Or(err, json.Unmarshal([]byte(usage), &days))
	for _, day := range days {
		o.requests, o.tokens = o.requests+day.Requests, o.tokens+day.Input+day.Output
	}
	if err == nil && e.save != "" {
		err = errors.Join(os.MkdirAll(e.save, 0o777), os.WriteFile(filepath.Join(e.save, b.fix[:10]+".json"), []byte(result+"\n"), 0o666))
	}
	return o, err
}

// cloneAt makes a repository that has a commit and its recent ancestors, and nothing later.
func cloneAt(repo, commit, dir string) error {
	err := os.MkdirAll(dir, 0o700)
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"fetch", "--quiet", "--no-tags", "--depth=50", repo, commit},
		{"checkout", "--quiet", "-B", "main", commit},
	} {
		if err == nil {
			_, err = git(dir, args...)
		}
	}
	return err
}

// git leaves out the user's settings, which could change what it prints or run hooks.
func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "core.quotePath=false"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1"}
	return output(cmd, dir)
}

func output(cmd *exec.Cmd, dir string) (string, error) {
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), err
}
