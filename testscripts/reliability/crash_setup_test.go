package reliability

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"openprogram.internal/testscripts/internal/build"
	"openprogram.internal/testscripts/internal/host"
)

// A server is killed on its way to the first write, which makes the database.
func TestCrashesInMigration(t *testing.T) {
	t.Parallel()
	kills, rng, stages := size(40, 500), random(t, 0), tally{}
	var toStart, toWrite time.Duration // as last seen
	for n := range kills + 1 {
		s := newSite(t, obey)
		must(t, os.Remove(s.state("owner.json")))
		began := time.Now()
		if n%4 == 1 { // before the handshake, where it makes owner.json
			server, err := s.Start(host.Options{})
			must(t, err)
			dawdle(rng, toStart)
			must(t, kill(server))
			stages[s.stage()]++
		} else {
			client := s.Connect(host.Options{})
			toStart, began = time.Since(began), time.Now()
			added := make(chan error, 1)
			go func() { added <- s.addNote(client, "the first note") }()
			if n == 0 {
				must(t, <-added)
				toWrite = time.Since(began)
				continue
			}
			dawdle(rng, toWrite)
			must(t, kill(client.Conn))
			toWrite = adapt(toWrite, <-added == nil)
			stages[s.stage()]++
		}

		client := s.Connect(host.Options{})
		s.populate(client, "after the crash")
		must(t, stop(client.Conn))
		s.verify()
	}
	t.Logf("%d kills, each recovered from: %v", kills, stages)
}

// stage says how far a new installation got. It opens a copy, so as to leave
// the recovery to the server.
func (s *site) stage() string {
	switch {
	case !exists(s.state("owner.json")):
		return "before owner.json"
	case !exists(s.state("state.db")):
		return "before the database"
	}
	scratch := s.t.TempDir()
	must(s.t, os.CopyFS(scratch, os.DirFS(s.StateDir())))
	if s.sql(filepath.Join(scratch, "state.db"), "PRAGMA user_version")[0] == "0" {
		return "in the migration"
	}
	return "after it"
}

// adapt keeps the span of the kills close to the length of the work, on a
// machine of any speed: about one kill in six comes too late.
func adapt(span time.Duration, late bool) time.Duration {
	if late {
		return span * 4 / 5
	}
	return min(span*21/20, time.Second)
}

func TestCrashesInTokenCreation(t *testing.T) {
	t.Parallel()
	kills, rng, stages := size(40, 500), random(t, 0), tally{}
	span, bin := 5*time.Millisecond, build.Dir(t)
	for landed, tries := 0, 0; landed < kills; tries++ {
		if tries == 20*kills {
			t.Fatalf("only %d of %d kills landed before the program's end", landed, tries)
		}
		s := &site{Home: host.At(t, bin, t.TempDir()), t: t}
		printed, killed := s.interrupt(rng, span, "create")
		if span = adapt(span, !killed); killed {
			landed++
			stages[s.tokenStage()]++
		}

		if !exists(s.state("mcp_server_token")) && printed == "" {
			_, err := s.run("mcp-token", "create")
			must(t, err)
		}
		s.expectWholeToken(printed)
		s.expectNoLitter()

		printed, _ = s.interrupt(rng, span, "rotate")
		s.expectWholeToken(printed)
	}
	t.Logf("%d kills, each recovered from: %v", kills, stages)
}

// interrupt kills mcp-token at a random moment within span.
func (s *site) interrupt(rng *rand.Rand, span time.Duration, command string) (printed string, killed bool) {
	s.t.Helper()
	var stdout bytes.Buffer
	cmd := s.Command("mcp-token", command)
	cmd.Stdout = &stdout
	must(s.t, cmd.Start())
	dawdle(rng, span)
	_ = cmd.Process.Kill() // it may have finished
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		must(s.t, err)
	}
	return strings.TrimSpace(stdout.String()), !cmd.ProcessState.Exited()
}

func (s *site) tokenStage() string {
	if exists(s.state("mcp_server_token")) {
		return "after the token was in place"
	}
	if files, _ := os.ReadDir(s.StateDir()); len(files) > 0 {
		return "while writing it"
	}
	return "before any file"
}

// expectWholeToken checks that the file lets a host in, and holds the token
// that was printed, if one was.
func (s *site) expectWholeToken(printed string) {
	s.t.Helper()
	content, err := os.ReadFile(s.state("mcp_server_token"))
	must(s.t, err)
	s.Token = strings.TrimSpace(string(content))
	if len(s.Token) != 43 || printed != "" && printed != s.Token {
		s.t.Fatalf("the file holds %q, and %q was printed", content, printed)
	}
	_, err = s.run("mcp-token", "check")
	must(s.t, err)
}

// A tally counts outcomes, to show that a test reached each.
type tally map[string]int

func (t tally) String() string {
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprint(t[outcome], " ", outcome))
	}
	return strings.Join(parts, ", ")
}
