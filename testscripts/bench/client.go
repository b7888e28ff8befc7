package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"

	"openprogram.internal/testscripts/internal/feed"
)

const revision = "2025-11-25"

// A client talks to any contender. To add as little as it can to a figure, it
// has no goroutines, and encodes and decodes while the clock is stopped.
type client struct {
	t      *trial
	cmd    *exec.Cmd
	stdin  *os.File
	stdout *os.File
	lines  *bufio.Reader
	log    string // the file that takes stderr
	lastID int
	early  map[int]response // those read while waiting for another

	// startUp is the time from the start of the process to its initialize reply.
	startUp time.Duration
}

type response struct {
	ID     int             `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
	arrived time.Time
}

// connect starts a server and shakes hands.
func (t *trial) connect(cmd *exec.Cmd) *client {
	theirIn, stdin, err := os.Pipe()
	t.must(err)
	stdout, theirOut, err := os.Pipe()
	t.must(err)
	log, err := os.CreateTemp(t.work, "stderr")
	t.must(err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, log
	c := &client{t: t, cmd: cmd, stdin: stdin, stdout: stdout, lines: bufio.NewReaderSize(stdout, 64<<10), log: log.Name(), early: map[int]response{}}

	began := time.Now()
	err = cmd.Start()
	theirIn.Close()
	theirOut.Close()
	log.Close()
	t.must(err)
	t.Cleanup(c.close)
	id, _ := c.send("initialize", `{"protocolVersion":"`+revision+`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	reply := c.await(id)
	c.startUp = reply.arrived.Sub(began)

	var result struct {
		ProtocolVersion string `json:"protocolVersion"`
	}
	if c.decode(reply, &result); result.ProtocolVersion != revision {
		c.fail("initialize gave %s", reply.Result)
	}
	c.notify("notifications/initialized", `{}`)
	return c
}

// close ends the server as a host would. Further calls do nothing.
func (c *client) close() {
	if c.stdin.Close() != nil {
		return
	}
	kill := time.AfterFunc(5*time.Second, func() { _ = c.cmd.Process.Kill() })
	defer kill.Stop()
	_ = c.cmd.Wait() // every answer has been checked already
	c.stdout.Close()
}

func (c *client) send(method, params string) (id int, sent time.Time) {
	c.lastID++
	return c.lastID, c.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params))
}

func (c *client) notify(method, params string) (sent time.Time) {
	return c.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":%s}`+"\n", method, params))
}

func (c *client) write(frame []byte) time.Time {
	c.t.must(c.stdout.SetReadDeadline(time.Now().Add(feed.Patience)))
	sent := time.Now()
	if _, err := c.stdin.Write(frame); err != nil {
		c.fail("%v", err)
	}
	return sent
}

func (c *client) await(id int) response {
	for {
		if r, ok := c.early[id]; ok {
			delete(c.early, id)
			return r
		}
		frame, err := c.lines.ReadBytes('\n')
		r := response{arrived: time.Now()}
		if err == nil {
			err = json.Unmarshal(frame, &r)
		}
		if err != nil {
			c.fail("waiting for response %d: %v", id, err)
		}
		c.early[r.ID] = r
	}
}

func (c *client) decode(r response, result any) {
	if r.Error != nil {
		c.fail("error %d: %s", r.Error.Code, r.Error.Message)
	}
	c.t.must(json.Unmarshal(r.Result, result))
}

func (c *client) ping() time.Duration {
	id, sent := c.send("ping", `{}`)
	r := c.await(id)
	c.decode(r, &struct{}{})
	return r.arrived.Sub(sent)
}

// begin calls a tool without waiting.
func (c *client) begin(tool, arguments string) (id int, sent time.Time) {
	return c.send("tools/call", named(tool, arguments))
}

// call returns the text of a tool's result, which must not be an error.
func (c *client) call(tool, arguments string) (text string, took time.Duration) {
	id, sent := c.begin(tool, arguments)
	r := c.await(id)
	return c.text(r), r.arrived.Sub(sent)
}

func (c *client) text(r response) string {
	var result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
	}
	if c.decode(r, &result); result.IsError || len(result.Content) != 1 {
		c.fail("the tool gave %.500s", r.Result)
	}
	return result.Content[0].Text
}

// fail ends the row, and shows the end of the server's log.
func (c *client) fail(format string, args ...any) {
	log, _ := os.ReadFile(c.log)
	c.t.Fatalf("%s: %s\n%s", c.cmd, fmt.Sprintf(format, args...), log[max(len(log)-2000, 0):])
}

// named is the params of tools/call, and the arguments of tool_call.
func named(tool, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}

// parse reads a result's text as JSON.
func parse[T any](c *client, text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		c.fail("%v: %.500s", err, text)
	}
	return value
}
