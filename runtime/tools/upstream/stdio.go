package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/runtime/internal/child"
)

// stopGrace is how long the program has to exit once its input is closed, and
// again after SIGTERM.
const stopGrace = 150 * time.Millisecond

// A stdioWire is a program that speaks newline-delimited JSON-RPC. It is also
// the [mcp.Connection]. Unlike the SDK's own it survives a banner on stdout,
// and a peer that has stopped reading cannot hold a caller past its deadline.
type stdioWire struct {
	link   *link
	proc   *child.Process
	stderr *stderrLog
	in     *bufio.Reader
	out    chan []byte
}

func (s *Server) startProgram(l *link) (wire, error) {
	argv := append([]string{s.spec.Command}, s.spec.Args...)
	proc, err := child.Start(child.Program{Argv: argv, Env: s.env(), Input: true})
	if err != nil {
		return nil, err
	}
	return &stdioWire{
		link:   l,
		proc:   proc,
		stderr: newStderrLog(s.host, s.spec.Name),
		in:     bufio.NewReader(proc.Stdout),
		out:    make(chan []byte),
	}, nil
}

func (w *stdioWire) serve() {
	var pipes sync.WaitGroup
	pipes.Go(w.send)
	pipes.Go(func() { w.stderr.follow(w.proc.Stderr) })

	<-w.link.life.Done()
	w.proc.Stop(stopGrace)
	pipes.Wait()
	w.proc.Close()
	w.stderr.close()
}

// explain adds how the process ended, if it has, and the end of its stderr.
func (w *stdioWire) explain(err error) error {
	select {
	case <-w.link.ended:
		_, how := w.proc.Exit()
		err = fmt.Errorf("%w (%w)", err, how)
	default:
	}
	if text := w.stderr.lastLines(); text != "" {
		return fmt.Errorf("%w; stderr: %s", err, text)
	}
	return err
}

func (w *stdioWire) Connect(context.Context) (mcp.Connection, error) { return w, nil }

func (w *stdioWire) SessionID() string { return "" }

// Close cuts the link. That stops the process, which ends any Read.
func (w *stdioWire) Close() error {
	w.link.cut(errWireClosed)
	return nil
}

func (w *stdioWire) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := appendLine(nil, w.in)
		if len(line) == 0 {
			if !errors.Is(err, errFrameTooLong) {
				err = errGone
			}
			w.link.cut(err)
			return nil, err
		}
		stray, msg := splitStray(line)
		w.stderr.add("stdout", stray)
		if msg != nil && w.link.received(msg) {
			return msg, nil
		}
	}
}

// splitStray separates a line's message, if it has one, from other text. A
// banner that lacks its newline ends up in front of a response. Only a response
// is looked for there, since a log line may well quote one of our requests.
func splitStray(line []byte) (stray []byte, _ jsonrpc.Message) {
	if msg := decode(line); msg != nil {
		return nil, msg
	}
	const maxTries = 16 // Each one reads the rest of the line.
	start := 0
	for range maxTries {
		next := bytes.IndexByte(line[start+1:], '{')
		if next < 0 {
			break
		}
		start += 1 + next
		if response, ok := decode(line[start:]).(*jsonrpc.Response); ok {
			return line[:start], response
		}
	}
	return line, nil
}

func (w *stdioWire) Write(ctx context.Context, msg jsonrpc.Message) error {
	frame, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	w.link.calls.sent(ctx, msg)
	select {
	case w.out <- append(frame, '\n'):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-w.link.life.Done():
		return context.Cause(w.link.life)
	}
}

// send writes frames until the link is cut. Each is written whole, even if its
// sender has been cancelled meanwhile.
func (w *stdioWire) send() {
	for {
		select {
		case frame := <-w.out:
			if _, err := w.proc.Stdin.Write(frame); err != nil {
				w.link.cut(errGone)
			}
		case <-w.link.life.Done():
			return
		}
	}
}
