package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"openprogram.internal/testscripts/internal/host"
)

const (
	fewNotes, manyNotes = 10_000, 100_000
	// Four notes in five hold these words.
	commonWords = "project release"
	// changedFiles is the size of the change that diff and review look at.
	changedFiles = 50
	// noModel is the address of the model in the rows that never ask one.
	noModel = "http://localhost/v1"
)

func start() []comparison {
	return []comparison{besideFloor("start to the `initialize` reply", "ms", 200, func(c *client) float64 { return c.startUp })}
}

func idle() []comparison {
	return []comparison{besideFloor("idle memory (RSS)", "MiB", 5, func(c *client) float64 {
		c.request("tools/list", `{}`) // Every host does, whether or not it goes on to use a tool.
		time.Sleep(250 * time.Millisecond)
		kibibytes := output(exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(c.cmd.Process.Pid)))
		return must(strconv.ParseFloat(kibibytes, 64)) / 1024
	})}
}

// besideFloor compares the cost of a new server with that of a new floor.
func besideFloor(work, unit string, rounds int, cost func(*client) float64) comparison {
	launch := func(cmd *exec.Cmd) float64 {
		c := connect(cmd)
		defer c.close()
		return cost(c)
	}
	return comparison{
		work: work + ", with 10,000 notes and 3 upstreams",
		ours: func(bin string) probe {
			home := homeWithNotes(bin, fewNotes)
			return func() float64 { return launch(home.Command("mcp-serve")) }
		},
		against: "the floor",
		theirs:  func() float64 { return launch(command("", built("floor"))) },
		unit:    unit, rounds: rounds, target: 2,
	}
}

func search() []comparison {
	// Importing the notes is slow, so both comparisons share them.
	servers := map[string]*client{}
	few := connect(homeWithNotes(built("now"), fewNotes).Command("mcp-serve"))
	compare := func(query string, newProbe func(*client) probe) comparison {
		return comparison{
			work: "`memory_search` for " + query + ", in 100,000 notes",
			ours: func(bin string) probe {
				if servers[bin] == nil {
					servers[bin] = connect(homeWithNotes(bin, manyNotes).Command("mcp-serve"))
				}
				return newProbe(servers[bin])
			},
			against: "the same in 10,000", theirs: newProbe(few),
			unit: "ms", rounds: 500, target: 1.5,
		}
	}
	rare := func(c *client) probe {
		i := 0
		return func() float64 {
			i = (i + 7919) % fewNotes // It asks for another note each time.
			return c.search(rareWord(i), 1)
		}
	}
	common := func(c *client) probe { return func() float64 { return c.search(commonWords, 8) } }
	return []comparison{compare("a rare word", rare), compare("words that most notes hold", common)}
}

func (c *client) search(query string, want int) float64 {
	text, took := c.runtimeTool("memory_search", fmt.Sprintf(`{"query":%q}`, query))
	if len(parse[[]struct{}](text)) != want || strings.Count(text, query) != want {
		log.Fatalf("%q found %.500s, want %d notes that hold it", query, text, want)
	}
	return took
}

// homeWithNotes has the build import the notes itself, since an older server
// refuses a newer database.
func homeWithNotes(bin string, n int) *host.Home {
	var list []byte
	for i := range n {
		text := prose(i, 8+i%9) + rareWord(i)
		if i%5 != 0 {
			text = commonWords + " " + text
		}
		list = fmt.Appendf(list, "- %s\n", text)
	}
	home := newHome(bin, tempDir(), noModel)
	check(os.WriteFile(filepath.Join(home.Dir, "notes.md"), list, 0o600))
	output(home.Command("mcp-serve", "memory", "import", "notes.md"))
	return home
}

// rareWord is in note i alone.
func rareWord(i int) string { return fmt.Sprintf("ticket%06d", i) }

// prose is made-up words, the same for the same seed. As in real text, a few
// of them are frequent and most are not.
func prose(seed, words int) (text string) {
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, uint64(seed))), 1.1, 10, 20_000)
	for range words {
		text += fmt.Sprintf("w%05d ", ranks.Uint64())
	}
	return text
}

func grep() []comparison {
	const words = `SetReadBuffer SetWriteBuffer SetNoDelay SetLinger LookupCNAME LookupSRV LookupTXT LookupNetIP
		ParseCIDR ListenMulticastUDP DialUnix FileListener InterfaceAddrs MaxBytesReader ParseMAC SetMultipathTCP
		ProxyFromEnvironment CanonicalHeaderKey DetectContentType ServeFileFS NotFoundHandler RedirectHandler
		ParseHTTPVersion NewFileTransport`
	return []comparison{
		besideRipgrep("a literal", "SetReadDeadline", false, 1.5),
		besideRipgrep("24 alternatives", strings.Join(strings.Fields(words), "|"), false, 3),
		besideRipgrep("a Cyrillic word ignoring case", "Брат", true, 3),
	}
}

// besideRipgrep searches Go's src tree. The pattern's hits must fit in one
// result, so that the search cannot stop early.
func besideRipgrep(what, pattern string, ignoreCase bool, target float64) comparison {
	src := goSource()
	// These are the files that a share shows: hidden ones too, less those that the
	// tree's own .gitignore files name, less keys. Sorting would cost ripgrep its threads.
	args := []string{"--no-config", "--hidden", "--no-require-git", "--no-ignore-parent", "--no-ignore-dot",
		"--no-ignore-global", "--glob=!*.pem", "--line-number", pattern, "."}
	if ignoreCase {
		args = append(args, "--ignore-case")
	}
	want := hits(output(command(src, "rg", args...)), "./")
	version, _, _ := strings.Cut(output(command(src, "rg", "--version")), "\n")
	return comparison{
		work: fmt.Sprintf("`shared_grep` for %s, over Go's `src` tree (%d hits)", what, len(want)),
		ours: func(bin string) probe {
			c := connect(newHome(bin, src, noModel).Command("mcp-serve"))
			return func() float64 {
				text, took := c.runtimeTool("shared_grep", fmt.Sprintf(`{"pattern":%q,"ignore_case":%t}`, pattern, ignoreCase))
				text, _, _ = strings.Cut(text, "\n[a file is not UTF-8")
				if !slices.Equal(hits(text, "app/"), want) {
					log.Fatalf("the hits differ from ripgrep's %d:\n%.1000s", len(want), text)
				}
				return took
			}
		},
		against: version,
		theirs: func() float64 {
			began := time.Now()
			output(command(src, "rg", args...))
			return millisecondsSince(began)
		},
		unit: "ms", rounds: 30, target: target,
	}
}

// hits returns sorted path:line:text lines, without the prefix of the paths.
func hits(output, prefix string) (lines []string) {
	for hit := range strings.Lines(output) {
		lines = append(lines, strings.TrimSpace(strings.TrimPrefix(hit, prefix)))
	}
	slices.Sort(lines)
	return lines
}

func goSource() string { return filepath.Join(output(exec.Command("go", "env", "GOROOT")), "src") }

func diff() []comparison {
	dir, _ := changedTree()
	return []comparison{{
		work:    "`shared_diff` of 50 changed files in a copy of Go's `src` tree",
		ours:    func(bin string) probe { return sharedDiff(bin, dir) },
		against: "`git status` + `git diff HEAD`, " + git(dir, "version"),
		theirs:  statusAndDiff(dir),
		unit:    "ms", rounds: 30, target: 2,
	}}
}

func statusAndDiff(dir string) probe {
	return func() float64 {
		began := time.Now()
		git(dir, "status")
		git(dir, "diff", "HEAD")
		return millisecondsSince(began)
	}
}

func sharedDiff(bin, dir string) probe {
	c := connect(newHome(bin, dir, noModel).Command("mcp-serve"))
	return func() float64 {
		text, took := c.runtimeTool("shared_diff", `{"path":"app"}`)
		if n := strings.Count(text, "\n+// Changed.\n"); n != changedFiles {
			log.Fatalf("the diff has %d changes, want %d:\n%.1000s", n, changedFiles, text)
		}
		return took
	}
}

// goTree commits a copy of Go's src tree. It returns those of its sources that a review would not skip.
func goTree() (dir string, sources []string) {
	dir = tempDir()
	check(os.CopyFS(dir, os.DirFS(goSource())))
	git(dir, "init", "-q", "--initial-branch=main")
	git(dir, "add", ".")
	git(dir, "commit", "-q", "-m", "Add the tree")
	git(dir, "gc", "-q") // A clone is packed.
	sources = strings.Fields(git(dir, "grep", "--files-without-match", "--ignore-case", "generated", "--", "*.go", ":!*vendor/*"))
	return dir, slices.DeleteFunc(sources, func(name string) bool {
		return !strings.Contains(string(must(os.ReadFile(filepath.Join(dir, name)))), "\npackage ")
	})
}

// changedTree returns a copy of Go's src tree with some changed files, and the last of them.
func changedTree() (dir, file string) {
	dir, sources := goTree()
	return dir, change(dir, slices.DeleteFunc(sources, func(name string) bool { return strings.Contains(name, "testdata") }), changedFiles)
}

// change adds a line to so many of the sources, and returns the last.
func change(dir string, sources []string, n int) (file string) {
	for i := range n {
		file = filepath.Join(dir, sources[i*len(sources)/n])
		edit(file, "\npackage ", "\n// Changed.\npackage ")
	}
	return file
}

func git(dir string, args ...string) string {
	return output(command(dir, "git", append([]string{"-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"}, args...)...))
}

func edit(file, from, to string) {
	check(os.WriteFile(file, []byte(strings.Replace(string(must(os.ReadFile(file))), from, to, 1)), 0o600))
}
