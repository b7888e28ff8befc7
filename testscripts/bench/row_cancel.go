package main

import (
	"fmt"
	"net/http"
	"time"

	"openprogram.internal/testscripts/internal/feed"
)

func cancel(t *trial) []line {
	stalled, closed := make(chan time.Time, 1), make(chan time.Time, 1)
	m := t.model(func(w http.ResponseWriter, r *http.Request) {
		sendDelta(w)
		signalNow(stalled)
		<-r.Context().Done()
		signalNow(closed)
	})
	c := t.ours(setup{store: t.oneSession(2), model: m.url})

	cancelled := func(stop func(id int) (sent time.Time)) probe[time.Duration] {
		return func() time.Duration {
			id, _ := c.begin("prompt_send", promptArguments(onlySession, "Take your time."))
			c.wait(stalled, "the model's request")
			time.Sleep(2 * time.Millisecond) // for the server to read the delta and block
			sent := stop(id)
			took := c.wait(closed, "the model's connection to close").Sub(sent)
			if r := c.await(id); took <= 0 || r.Error == nil || r.Error.Message != "Request cancelled" {
				c.fail("the connection closed %v after the cancel, and the prompt got %s %+v", took, r.Result, r.Error)
			}
			return took
		}
	}
	byNotification := func(id int) time.Time {
		return c.notify("notifications/cancelled", fmt.Sprintf(`{"requestId":%d}`, id))
	}
	byTool := func(int) time.Time {
		id, sent := c.begin("prompt_cancel", `{"session_id":"`+onlySession+`"}`)
		if text := c.text(c.await(id)); !parse[struct{ Cancelled bool }](c, text).Cancelled {
			c.fail("prompt_cancel gave %s", text)
		}
		return sent
	}
	s := interleave(t, plan{warmUp: 20, rounds: 10, batch: 20}, cancelled(byNotification), cancelled(byTool), c.ping)
	return []line{
		{"cancel to model connection closed, on a stalled stream", s[0], "an idle `ping`", s[2], atMost(10)},
		{"the same, by `prompt_cancel`", s[1], "an idle `ping`", s[2], atMost(10)},
	}
}

// signalNow never blocks, so that a failed row leaves no handler behind.
func signalNow(event chan<- time.Time) {
	select {
	case event <- time.Now():
	default:
	}
}

func (c *client) wait(event <-chan time.Time, what string) (at time.Time) {
	select {
	case at = <-event:
	case <-c.t.ctx.Done():
		c.t.must(c.t.ctx.Err())
	case <-time.After(feed.Patience):
		c.fail("gave up waiting for %s", what)
	}
	return at
}
