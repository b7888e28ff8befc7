package host

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"openprogram.internal/testscripts/internal/feed"
)

// The protocol revisions under test.
const (
	Baseline = "2025-11-25"
	Latest   = "2026-07-28"
)

// Options say how to start a server. All are optional.
type Options struct {
	Args []string
	Env  []string
	// Revision is what a [Client] asks for; the default is [Baseline].
	Revision string
	// ClientName is a [Client]'s clientInfo.
	ClientName string
	// Untapped neither records nor checks frames, for speed and for floods.
	Untapped bool
	// Prepare may change the command just before it starts.
	Prepare func(*exec.Cmd)
}

// A Conn is a running server, seen as lines. Nothing reads its stdout but
// [Conn.Recv] or [Conn.Drain].
type Conn struct {
	// Process is for signals and for its id; wait for it with [Conn.Wait].
	Process *os.Process
	// Stdin and Stdout are the bare pipes, to close or to use past the tap.
	Stdin, Stdout *os.File
	// Frames holds the lines in both directions, and Stderr the server's log.
	Frames feed.Feed[Frame]
	Stderr feed.Feed[string]

	home     *Home
	token    string
	untapped bool
	problems feed.Feed[string]

	sending   sync.Mutex
	receiving sync.Mutex
	lines     *bufio.Reader

	exited   chan struct{}
	exitCode int
}

// Start starts a server and says nothing to it.
func (h *Home) Start(options Options) (*Conn, error) {
	inR, inW, errIn := os.Pipe()
	outR, outW, errOut := os.Pipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return nil, err
	}
	c := &Conn{
		Stdin: inW, Stdout: outR, lines: bufio.NewReaderSize(outR, 64<<10),
		home: h, token: h.Token, untapped: options.Untapped, exited: make(chan struct{}),
	}
	log := &lineWriter{add: c.Stderr.Add}
	cmd := h.Command("mcp-serve", options.Args...)
	cmd.Env = append(cmd.Env, options.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, log
	cmd.WaitDelay = time.Second // an orphan may hold stderr open
	if options.Prepare != nil {
		options.Prepare(cmd)
	}
	if err := errors.Join(cmd.Start(), inR.Close(), outW.Close()); err != nil {
		return nil, errors.Join(err, inW.Close(), outR.Close())
	}
	c.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // the exit code says it all
		log.flush()
		c.Stderr.Close()
		c.exitCode = cmd.ProcessState.ExitCode()
		close(c.exited)
	}()
	h.t.Cleanup(c.finish)
	return c, nil
}

// Send writes line and a newline.
func (c *Conn) Send(line []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if !c.untapped {
		c.Frames.Add(Frame{Sent: true, Line: slices.Clone(line)})
	}
	_ = c.Stdin.SetWriteDeadline(time.Now().Add(feed.Patience)) // if the pipe is closed, Write says so
	_, err := c.Stdin.Write(append(slices.Clip(line), '\n'))
	return err
}

// Recv waits for the server's next line, and returns it without the newline.
func (c *Conn) Recv() ([]byte, error) { return c.recv(time.Now().Add(feed.Patience)) }

// Handshake opens the connection under [Baseline], without the SDK.
func (c *Conn) Handshake() error {
	err := c.Send([]byte(`{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":"` + Baseline +
		`","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`))
	if err != nil {
		return err
	}
	if reply, err := c.Recv(); err != nil || !bytes.Contains(reply, []byte(`"result"`)) {
		return errors.Join(fmt.Errorf("initialize: got %q, with stderr:\n%s", reply, c.Log()), err)
	}
	return c.Send([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
}

// Drain reads stdout into [Conn.Frames] until it ends.
func (c *Conn) Drain() {
	for {
		if _, err := c.recv(time.Time{}); err != nil {
			return
		}
	}
}

// Wait waits for the server to exit. The code is -1 if a signal killed it.
func (c *Conn) Wait() (code int, err error) {
	if err := feed.Wait(c.exited); err != nil {
		return 0, fmt.Errorf("mcp-serve has not exited: %w", err)
	}
	return c.exitCode, nil
}

// Close closes stdin, reads what is left, and waits for the server to exit.
func (c *Conn) Close() (code int, err error) {
	_ = c.Stdin.Close() // it may be closed already
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		c.Drain()
	}()
	if code, err = c.Wait(); err != nil {
		_ = c.Process.Kill()
	} else if err = feed.Wait(drained); err != nil {
		err = fmt.Errorf("a child of mcp-serve holds its stdout: %w", err)
	}
	_ = c.Stdout.Close()
	return code, err
}

// Log returns the server's stderr so far.
func (c *Conn) Log() string { return strings.Join(c.Stderr.All(), "\n") }

func (c *Conn) recv(deadline time.Time) ([]byte, error) {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	_ = c.Stdout.SetReadDeadline(deadline) // if the pipe is closed, the read says so
	line, err := c.lines.ReadBytes('\n')
	if err != nil {
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			c.Frames.Close()
		}
		if errors.Is(err, io.EOF) && len(line) > 0 && line[0] != '{' {
			c.tap(line) // not a frame that a kill cut short
		}
		return nil, err
	}
	line = line[:len(line)-1]
	if !c.untapped {
		c.tap(line)
	}
	return line, nil
}

func (c *Conn) tap(line []byte) {
	frame, err := parseFrame(line)
	if err != nil {
		c.problems.Add(fmt.Sprintf("stdout is not JSON-RPC: %v: %.500q", err, line))
	}
	if c.token != "" && bytes.Contains(line, []byte(c.token)) {
		c.problems.Add(fmt.Sprintf("a frame holds the token: %.500s", line))
	}
	c.Frames.Add(frame)
}

// finish stops the server and reports the rules that it broke.
func (c *Conn) finish() {
	t := c.home.t
	if _, err := c.Close(); err != nil {
		t.Errorf("after stdin closed: %v\n%s", err, c.Log())
	}
	for _, problem := range c.problems.All() {
		t.Errorf("%s", problem)
	}
	log := "\n" + c.Log()
	if c.token != "" && strings.Contains(log, c.token) {
		t.Errorf("stderr holds the token:%s", log)
	}
	for _, sign := range []string{"\nWARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if strings.Contains(log, sign) {
			t.Errorf("mcp-serve crashed:%s", log)
		}
	}
}
