package cli

import (
	"fmt"
	"strings"
	"testing"

	"openprogram.internal/mcpserve/internal/server"
)

func TestStatusLine(t *testing.T) {
	readable := strings.NewReplacer("\x1b[?7l", "<", "\x1b[?7h", ">", "\r\x1b[K", "[erase]")
	for live, want := range map[bool]string{
		false: "one\nlog\ntwo\\x07\n",
		true:  "<one>[erase]<one.>[erase]log\n<two\\x07>[erase]",
	} {
		var out strings.Builder
		s := &statusLine{w: &out, live: live}
		s.show("one")
		s.show(server.Heartbeat)
		fmt.Fprintln(s, "log")
		s.show("two\a")
		s.clear()
		if got := readable.Replace(out.String()); got != want {
			t.Errorf("live=%t: got %q, want %q", live, got, want)
		}
	}
}
