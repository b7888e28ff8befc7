package reliability

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
)

// The database has at most four connections, which share the log's index.
const databaseDescriptors = 4*2 + 1

// stopAndExpectNoLeaks compares an idle server that has done much with one
// that has done each thing once. It returns the figures.
func (s *site) stopAndExpectNoLeaks(used *host.Conn) string {
	s.t.Helper()
	if !hasProc {
		must(s.t, stop(used))
		return "leaks not checked without /proc"
	}
	other := newSite(s.t, obey)
	fresh := other.Connect(host.Options{})
	_, err := other.ask(fresh, "", "work once")
	must(s.t, err)

	wantFiles, gotFiles := other.descriptors(fresh.Conn), s.descriptors(used)
	if gotFiles["state.db"] <= databaseDescriptors {
		wantFiles["state.db"] = gotFiles["state.db"]
	}
	if !maps.Equal(gotFiles, wantFiles) {
		s.t.Errorf("the descriptors are %v; want %v", gotFiles, wantFiles)
	}
	want, got := other.goroutines(fresh.Conn), s.goroutines(used)
	if len(got) == 0 || !maps.Equal(got, want) {
		s.t.Errorf("the goroutines are %v; want %v", got, want)
	}
	return fmt.Sprintf("left with %d goroutines and %d descriptors", got.total(), gotFiles.total())
}

// descriptors counts open files by kind, once the model's connections are gone.
func (s *site) descriptors(server *host.Conn) (kinds tally) {
	s.t.Helper()
	err := feed.Poll(func() bool {
		s.model.HangUp()
		resting := asleep(server)
		kinds = tally{}
		links, _ := filepath.Glob(procPath(server, "fd/*")) // the pattern is well formed
		for _, link := range links {
			target, _ := os.Readlink(link) // empty if it has just closed
			kinds[fileKind(target)]++
		}
		return resting && kinds["socket"]+kinds[""] == 0
	})
	if err != nil || kinds["pipe"] == 0 {
		s.t.Fatalf("the server does not come to rest, and has open %v", kinds)
	}
	return kinds
}

func fileKind(target string) string {
	switch name := filepath.Base(target); {
	case strings.HasPrefix(name, "state.db"):
		return "state.db"
	case strings.HasSuffix(name, ".jsonl"):
		return "audit"
	}
	kind, _, _ := strings.Cut(target, ":") // pipe:[123]
	return kind
}

// goroutines ends the server, and counts its waiting goroutines by creator.
func (s *site) goroutines(server *host.Conn) tally {
	s.t.Helper()
	s.awaitRest(server)
	must(s.t, server.Process.Signal(syscall.SIGQUIT))
	_, err := server.Wait()
	must(s.t, err)
	_, err = server.Close() // to read the last of its frames
	must(s.t, err)

	creators := tally{}
	stack := regexp.MustCompile(`(?ms)\Agoroutine \d+ .*?\[([^\]]+)\]:$.*^created by (\S+)`)
	for block := range strings.SplitSeq(server.Log(), "\n\n") {
		if m := stack.FindStringSubmatch(block); m != nil && !strings.HasPrefix(m[1], "runn") && !strings.HasPrefix(m[2], "runtime.") {
			creators[m[2]]++
		}
	}
	return creators
}

func (t tally) total() (sum int) {
	for _, n := range t {
		sum += n
	}
	return sum
}
