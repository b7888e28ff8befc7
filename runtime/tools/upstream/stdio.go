package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"openprogram.internal/runtime/internal/child"
	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tools/external"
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

const (
	// linesPerSecond is how many of an upstream's lines the log takes.
	linesPerSecond = 200
	// flushWait bounds the wait for a log that nobody is reading.
	flushWait = 100 * time.Millisecond
)

// A stderrLog copies an upstream's stderr, and any stray text on its stdout, to
// the owner's log. It drops lines rather than keep the upstream waiting.
type stderrLog struct {
	log     *slog.Logger
	secrets redact.Secrets
	tail    child.Tail
	limit   *rate.Limiter
	dropped atomic.Int64 // lines lost since the last warning

	queue   chan slog.Attr
	closing chan struct{}
	flushed chan struct{}
}

// newStderrLog starts a log, which the caller must close.
func newStderrLog(host external.Host, name string) *stderrLog {
	s := &stderrLog{
		log:     host.Log.With("upstream", name),
		secrets: host.Secrets,
		limit:   rate.NewLimiter(linesPerSecond, linesPerSecond),
		queue:   make(chan slog.Attr, linesPerSecond),
		closing: make(chan struct{}),
		flushed: make(chan struct{}),
	}
	go s.write()
	return s
}

// follow adds the start of each line of stderr, until stderr ends.
func (s *stderrLog) follow(stderr io.Reader) {
	lines := bufio.NewReaderSize(io.TeeReader(stderr, &s.tail), child.Window)
	for {
		line, err := lines.ReadSlice('\n')
		s.add("stderr", line)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

// add queues a line from the named stream, or drops it. It never blocks.
func (s *stderrLog) add(stream string, line []byte) {
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	if s.limit.Allow() {
		select {
		case s.queue <- slog.String(stream, child.Head(s.secrets, string(line[:min(len(line), child.Window)]))):
			return
		default:
		}
	}
	s.dropped.Add(1)
}

// write logs the queued lines, until the log is closed and none is left.
func (s *stderrLog) write() {
	defer close(s.flushed)
	for {
		select {
		case line := <-s.queue:
			s.log.Info("upstream output", line)
			if len(s.queue) == 0 && s.dropped.Load() > 0 {
				s.log.Warn("an upstream said more than the log takes", "dropped_lines", s.dropped.Swap(0))
			}
		case <-s.closing:
			if len(s.queue) == 0 {
				return
			}
		}
	}
}

func (s *stderrLog) close() {
	close(s.closing)
	select {
	case <-s.flushed:
	case <-time.After(flushWait):
	}
}

// lastLines returns the end of stderr, with the secrets hidden.
func (s *stderrLog) lastLines() string { return s.tail.Text(s.secrets) }
