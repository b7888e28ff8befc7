package reliability

import (
	"bytes"
	"os"
	"strings"

	"openprogram.internal/testscripts/internal/host"
)

// watch returns a check that these state files are as they are now.
func (s *site) watch(names ...string) (unchanged func()) {
	s.t.Helper()
	read := func(name string) []byte {
		s.t.Helper()
		content, err := os.ReadFile(s.state(name))
		must(s.t, err)
		return content
	}
	before := map[string][]byte{}
	for _, name := range names {
		before[name] = read(name)
	}
	return func() {
		s.t.Helper()
		for name, content := range before {
			if !bytes.Equal(read(name), content) {
				s.t.Errorf("%s was changed", name)
			}
		}
	}
}

func (s *site) awaitLog(server *host.Conn, phrase string) {
	s.t.Helper()
	if _, _, err := server.Stderr.Await(0, func(line string) bool { return strings.Contains(line, phrase) }); err != nil {
		s.t.Fatalf("the log does not say %q: %v\n%.2000s", phrase, err, server.Log())
	}
}

// expectRecovery checks that work goes on once a fault is mended, that nothing
// acknowledged is lost, and that no note called "refused" got in.
func (s *site) expectRecovery(client *host.Client, session string) {
	s.t.Helper()
	_, err := s.ask(client, session, "note afterwards")
	must(s.t, err)
	must(s.t, stop(client.Conn))
	s.verify()
	for _, n := range s.notes() {
		if strings.HasSuffix(n.Text, "refused") {
			s.t.Errorf("the note %q was stored", n.Text)
		}
	}
}
