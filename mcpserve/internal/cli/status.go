package cli

import (
	"fmt"
	"io"
	"sync"

	"openprogram.internal/mcpserve/internal/server"
)

// A statusLine shows progress on stderr. On a terminal it redraws one line;
// anywhere else it prints plain lines, and no heartbeats.
type statusLine struct {
	w    io.Writer
	live bool

	mu    sync.Mutex
	shown bool // the first message stays, since it names the session
	drawn bool
}

func (s *statusLine) show(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if message == server.Heartbeat {
		if s.drawn {
			fmt.Fprint(s.w, ".")
		}
		return
	}
	s.erase()
	if s.live && s.shown {
		fmt.Fprint(s.w, escape(excerpt(message)))
		s.drawn = true
	} else {
		fmt.Fprintln(s.w, escape(message))
	}
	s.shown = true
}

// Write passes on the server's log, which would otherwise land in mid-line.
func (s *statusLine) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	return s.w.Write(p)
}

func (s *statusLine) clear() { _, _ = s.Write(nil) }

func (s *statusLine) erase() {
	if s.drawn {
		fmt.Fprint(s.w, "\r\x1b[K")
		s.drawn = false
	}
}
