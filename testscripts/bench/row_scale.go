package main

import (
	"bytes"
	"time"
)

func list(t *trial) []line {
	at := func(sessions int) probe[time.Duration] {
		c := t.ours(setup{store: t.manySessions(sessions)})
		return func() time.Duration { return c.listSessions(sessions) }
	}
	s := interleave(t, plan{warmUp: 100, rounds: 20, batch: 50}, at(100_000), at(10_000))
	return []line{{"`sessions_list` at 100,000 sessions", s[0], "the same at 10,000", s[1], atMost(1.5)}}
}

// listSessions expects the newest hundred of [trial.manySessions].
func (c *client) listSessions(stored int) time.Duration {
	text, took := c.call("sessions_list", `{}`)
	listed := parse[[]struct{ Title string }](c, text)
	if len(listed) != 100 || listed[0].Title != title(stored-1) || listed[99].Title != title(stored-100) {
		c.fail("sessions_list gave %.500s", text)
	}
	return took
}

// A full window gives up half of itself and then grows again, so the turns
// span more than one such cycle, on either side of the message in question.
func long(t *trial) []line {
	p := plan{warmUp: 10, rounds: 20, batch: 6}
	at := func(message int) probe[time.Duration] {
		m := t.model(instant)
		c := t.ours(setup{store: t.oneSession(message - 2*p.warmUp - p.rounds*p.batch), model: m.url})
		turns := 0
		return func() time.Duration {
			turns++
			// The answer is one word, so the prompt weighs as much as a stored turn.
			took := c.turn(onlySession, paragraph(-turns)+"\n"+paragraph(message+turns))
			sent := *m.lastBody.Load()
			if len(sent) < contextTokens || bytes.Contains(sent, []byte(paragraph(0))) {
				c.fail("the window is not full at message %d: a request of %d bytes is too short, or starts from the first", message, len(sent))
			}
			return took
		}
	}
	s := interleave(t, p, at(10_000), at(1_000))
	return []line{{"a turn at message 10,000 with a full context window (32,000 tokens)", s[0], "the same at message 1,000", s[1], atMost(1.5)}}
}
