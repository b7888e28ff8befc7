package fakemodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
)

// A Reply is what the model does with one request. The zero Reply is a
// properly finished empty answer.
type Reply struct {
	Text  string
	Calls []Call
	// Reasoning is sent in the API's own form, which the client should replay.
	Reasoning string
	// Truncated ends the reply as if at the output limit.
	Truncated bool
	// Filtered ends the reply as if a safety system had stopped it.
	Filtered bool
	// Refused marks the text as a refusal. Anthropic's only such mark is Filtered's.
	Refused bool

	// Stall sends the text, and then nothing until the client hangs up.
	Stall bool
	// Hold sends the text, and the rest once the channel is closed.
	Hold <-chan struct{}
	// Drop sends the text and ends the stream with no finish signal.
	Drop bool
	// Endless repeats the text until the client hangs up.
	Endless bool

	// Status, if set, makes the reply an HTTP error whose message is Text.
	Status int
	Header http.Header
	// Raw, if set, is the whole body.
	Raw []byte
}

// Echo is a [Script] that answers with the newest message's text.
func Echo(req *Request) Reply { return Reply{Text: req.Last().Text} }

// write sends the reply, and calls finishing just before it sends the usage.
func (r Reply) write(w http.ResponseWriter, req *Request, d dialect, finishing func()) {
	w.Header().Set("Content-Type", "text/event-stream")
	maps.Copy(w.Header(), r.Header)
	switch {
	case r.Raw != nil:
		w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
		if send(w, string(r.Raw)) && r.Endless {
			flood(w, string(r.Raw))
		}
		return
	case r.Status != 0:
		writeError(w, r.Status, d.failure(r.Text))
		return
	}
	head, tail := d.render(req, r)
	if !r.Stall && r.Hold == nil && !r.Drop && !r.Endless {
		finishing()
		_, _ = io.WriteString(w, strings.Join(append(head, tail...), ""))
		return
	}
	send(w, head...)
	switch {
	case r.Endless:
		flood(w, head[len(head)-1])
	case !r.Drop:
		select {
		case <-r.Hold:
			finishing()
			send(w, tail...)
		case <-req.Done():
		}
	}
}

// outputTokens is the usage that the reply reports.
func (r Reply) outputTokens() int { return 1 + len(r.Text)/4 + 10*len(r.Calls) }

func send(w http.ResponseWriter, events ...string) (connected bool) {
	_, err := io.WriteString(w, strings.Join(events, ""))
	return err == nil && http.NewResponseController(w).Flush() == nil
}

// flood repeats text until the client hangs up.
func flood(w http.ResponseWriter, text string) {
	for connected := true; connected; {
		connected = send(w, text)
	}
}

func writeError(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// event is a server-sent event that names its type in both usual places.
func event(kind, fields string, args ...any) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%q,%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
}

// halves cuts s between characters, so that clients must join deltas.
func halves(s string) []string {
	for i := range s {
		if i > 0 && i >= len(s)/2 {
			return []string{s[:i], s[i:]}
		}
	}
	if s == "" {
		return nil
	}
	return []string{s}
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}
