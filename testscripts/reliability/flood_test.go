package reliability

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"openprogram.internal/testscripts/internal/host"
)

// The host writes for as long as the server reads, and reads nothing until the
// server has stopped. Then every request must still get its one response.
func TestFloodThatReadsNothing(t *testing.T) {
	t.Parallel()
	tool := func(name string, args arguments) func(id string) string {
		return func(id string) string { return callFrame(id, "tool_call", host.ToolCall{Name: name, Arguments: args}) }
	}
	large := size(mib/8, mib)
	for _, test := range []struct {
		name   string
		frame  func(id string) string
		capMiB int
	}{
		{"pings", func(id string) string { return pingFrame(id + strings.Repeat(" ", size(500, 0))) }, 64},
		{"bad frames", func(id string) string { return fmt.Sprintf(`{"id":%q}`, id) }, 64},
		{"results of 40 KB", tool("shared_read", arguments{Path: "home/large"}), 128},
		// Each of the 256 calls in flight may hold a few copies of its result.
		{"large results", tool("cat", arguments{File: "large"}), 64 + 256*3*large/mib},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, obey)
			s.write("large", []byte(strings.Repeat("a line of a large file, of 32 B\n", large/32)))
			server := s.open(host.Options{Untapped: true})

			var (
				enough atomic.Bool
				sent   int
			)
			written := make(chan error, 1)
			go func() {
				var err error
				for ; sent < 1_000_000 && !enough.Load() && err == nil; sent++ {
					err = server.Send([]byte(test.frame(strconv.Itoa(sent))))
				}
				written <- err
				_ = server.Send([]byte(pingFrame("last"))) // if it fails, so does the reading
			}()
			s.awaitLog(server, "the host is not reading stdout")
			enough.Store(true)
			s.awaitRest(server)
			expectPeakWithin(t, server, test.capMiB)

			answered := map[string]bool{}
			for total := -1; len(answered) != total; {
				id := nextID(t, server)
				if answered[id] {
					t.Fatalf("request %s was answered twice", id)
				}
				if answered[id] = true; id == "last" {
					must(t, <-written)
					total = sent + 1
				}
			}
			t.Logf("%d requests before the server stopped reading; each was answered once", sent)
		})
	}
}

// nextID reads a response without decoding its result.
func nextID(t *testing.T, server *host.Conn) string {
	t.Helper()
	line, err := server.Recv()
	must(t, err)
	_, rest, found := strings.Cut(string(line[:min(len(line), 64)]), `"id":"`)
	if !found {
		t.Fatalf("a response without an id: %.200s", line)
	}
	id, _, _ := strings.Cut(rest, `"`)
	return strings.TrimSpace(id)
}
