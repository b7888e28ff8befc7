package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// A model serves chat completions on loopback. Unlike fakemodel it does not
// parse a request: that time would count on both sides of a ratio, and pull it
// towards 1.
type model struct {
	url      string
	lastBody atomic.Pointer[[]byte]
}

func (t *trial) model(reply http.HandlerFunc) *model {
	m := &model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			m.lastBody.Store(&body)
			w.Header().Set("Content-Type", "text/event-stream")
			reply(w, r)
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

const (
	chunk    = `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","model":"bench","choices":`
	word     = "word "
	oneDelta = chunk + `[{"index":0,"delta":{"content":"` + word + `"},"finish_reason":null}]}` + "\n\n"
	finish   = chunk + `[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" +
		chunk + `[],"usage":{"prompt_tokens":100,"completion_tokens":1}}` + "\n\ndata: [DONE]\n\n"
)

// instant answers with one word, in one write.
func instant(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, oneDelta+finish) }

func sendDelta(w http.ResponseWriter) {
	fmt.Fprint(w, oneDelta)
	_ = http.NewResponseController(w).Flush() // the answer's check will show a loss
}

// promptArguments leaves out an empty session.
func promptArguments(session, text string) string {
	if session == "" {
		return fmt.Sprintf(`{"prompt":%s}`, quote(text))
	}
	return fmt.Sprintf(`{"session_id":%q,"prompt":%s}`, session, quote(text))
}

// turn sends a prompt to the instant model.
func (c *client) turn(session, text string) time.Duration {
	result, took := c.call("prompt_send", promptArguments(session, text))
	c.expectAnswer(result, word)
	return took
}

func (c *client) expectAnswer(result, want string) {
	answer := parse[struct {
		Text   string `json:"text"`
		Failed bool   `json:"failed"`
	}](c, result)
	if answer.Failed || answer.Text != want {
		c.fail("prompt_send gave %.500s", result)
	}
}
