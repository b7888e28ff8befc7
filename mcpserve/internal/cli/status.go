package cli

import (
	"fmt"
	"io"
	"sync"

	"openprogram.internal/mcpserve/internal/server"
	"openprogram.internal/runtime/escape"
)

// A statusLine shows progress on stderr. On a terminal it redraws one line;
// anywhere else it prints plain lines, and no heartbeats.
type statusLine struct {
	w    io.Writer
	live bool

	mu    sync.Mutex
	drawn string
}

func (p *program) newStatusLine() *statusLine {
	return &statusLine{w: p.stderr, live: supportsANSI(p.stderr)}
}

func (s *statusLine) show(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	heartbeat := message == server.Heartbeat
	switch {
	case s.live && heartbeat:
		s.draw(s.drawn + ".")
	case s.live:
		s.draw(escape.Terminal(excerpt(message)))
	case !heartbeat:
		fmt.Fprintln(s.w, escape.Terminal(message))
	}
}

// draw replaces the line. It turns wrapping off while it writes, since only one
// row can be erased.
func (s *statusLine) draw(line string) {
	s.erase()
	fmt.Fprint(s.w, "\x1b[?7l", line, "\x1b[?7h")
	s.drawn = line
}

// Write passes on the server's log. It erases the status line first, so that
// the two do not mix.
func (s *statusLine) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	return s.w.Write(p)
}

func (s *statusLine) clear() { _, _ = s.Write(nil) }

func (s *statusLine) erase() {
	if s.drawn != "" {
		fmt.Fprint(s.w, "\r\x1b[K")
		s.drawn = ""
	}
}
