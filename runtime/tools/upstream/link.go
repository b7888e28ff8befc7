package upstream

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pingWait is how long an upstream that has missed a deadline has to show that
// it is alive.
const pingWait = 5 * time.Second

var errUnresponsive = errors.New("it stopped answering, even to ping")

// A link is one MCP session with an upstream. For a program, that is one run of
// it. A restart or a new session makes a new link.
type link struct {
	life context.Context // ends when the link is cut, and its cause says why
	cut  context.CancelCauseFunc

	wire    wire
	session *mcp.ClientSession  // set by the handshake
	excerpt func(string) string // makes the upstream's text fit for the log

	calls        pendingCalls
	toolsChanged atomic.Bool // the tool list is out of date
	aliveChecks  chan time.Duration
	ended        chan struct{} // closed once the wire has freed all that it held
}

func newLink(parent context.Context, newWire func(*link) (wire, error), excerpt func(string) string) (_ *link, err error) {
	l := &link{excerpt: excerpt, aliveChecks: make(chan time.Duration, 1), ended: make(chan struct{})}
	l.life, l.cut = context.WithCancelCause(parent)
	if l.wire, err = newWire(l); err != nil {
		l.cut(err)
		return nil, err
	}
	return l, nil
}

const (
	// initializeRevision is the last revision that opens with initialize.
	initializeRevision = "2025-11-25"
	// newestRevision has the SDK open with server/discover.
	newestRevision = ""
)

// connect opens a link and makes the handshake. It tries initialize
// first, because some older servers exit or hang on server/discover, whereas a
// newer one that has dropped initialize answers with an error.
func (s *Server) connect(ctx context.Context) (*link, error) {
	l, err := s.open(ctx, initializeRevision)
	if !isRefusal(err) {
		return l, err
	}
	l, retryErr := s.open(ctx, newestRevision)
	if retryErr != nil {
		return nil, fmt.Errorf("%w; and under the newest revision: %w", err, retryErr)
	}
	return l, nil
}

// isRefusal reports whether the upstream understood a request and turned it down.
func isRefusal(err error) bool {
	if failure, ok := errors.AsType[*httpError](err); ok {
		return failure.status == http.StatusBadRequest
	}
	_, ok := errors.AsType[*jsonrpc.Error](err)
	return ok
}

// open makes one link, with the handshake of the given revision.
func (s *Server) open(ctx context.Context, revision string) (*link, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	newWire := s.startProgram
	if s.spec.URL != "" {
		newWire = s.dial
	}
	l, err := newLink(s.life, newWire, s.excerpt)
	if err != nil {
		return nil, err
	}
	s.workers.Go(l.run)
	s.mu.Lock()
	s.newest = l
	s.mu.Unlock()

	// Parts of the SDK's handshake ignore ctx.
	defer context.AfterFunc(ctx, func() { l.cut(context.Cause(ctx)) })()
	l.session, err = s.client(l).Connect(ctx, l.wire, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return nil, l.shutDown(fmt.Errorf("handshake: %w", l.forLog(ctx, err)))
	}
	s.workers.Go(l.runAliveChecks)
	s.workers.Go(func() {
		_ = l.session.Wait() // The calls that it failed have the reason.
		l.cut(errGone)
	})
	return l, nil
}

// client returns the MCP client for a link. It offers elicitation, so that a
// question is declined and audited rather than failed. It offers neither
// sampling nor roots.
func (s *Server) client(l *link) *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "mcp-serve", Version: s.host.Version}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{},
			URL:  &mcp.URLElicitationCapabilities{},
		}},
		// Newer revisions announce changes only to a client with a handler.
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { l.toolsChanged.Store(true) },
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true},
	})
	// The SDK's ElicitationHandler would refuse a question whose schema it
	// dislikes, before we could decline it.
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch method {
			case "elicitation/create":
				l.calls.declineOne()
				return decline(), nil
			case "roots/list", "sampling/createMessage":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "not offered"}
			}
			return next(ctx, method, req)
		}
	})
	return client
}

func decline() *mcp.ElicitResult { return &mcp.ElicitResult{Action: "decline"} }

// isUp reports whether the link can take a request. A nil link cannot.
func (l *link) isUp() bool { return l != nil && l.life.Err() == nil }

func (l *link) run() {
	l.wire.serve()
	close(l.ended)
}

// checkAlive pings the upstream in the background, and cuts the link unless it
// answers within wait. It does nothing if a check is already queued.
func (l *link) checkAlive(wait time.Duration) {
	select {
	case l.aliveChecks <- wait:
	default:
	}
}

// runAliveChecks carries out the checks that checkAlive queues. When the link
// goes down, it closes the session.
func (l *link) runAliveChecks() {
	for {
		select {
		case wait := <-l.aliveChecks:
			ctx, cancel := context.WithTimeout(l.life, wait)
			// Even an error is a sign of life: newer revisions have no ping.
			if err := l.session.Ping(ctx, nil); errors.Is(err, context.DeadlineExceeded) {
				l.cut(errUnresponsive)
			}
			cancel()
		case <-l.life.Done():
			_ = l.session.Close() // Nothing is left to do about an error.
			return
		}
	}
}

// received handles a message from the upstream, and reports whether the SDK
// should get it too. It must not block. The SDK would handle notifications only
// after the result that follows them, which would lose the last progress and
// hide a tool that the call has just added.
func (l *link) received(msg jsonrpc.Message) (forward bool) {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		l.calls.answered(msg)
	case *jsonrpc.Request:
		switch msg.Method {
		case "notifications/progress":
			l.calls.progress(msg.Params)
		case "notifications/tools/list_changed":
			l.toolsChanged.Store(true)
			return true
		}
		return msg.IsCall()
	}
	return true
}

// shutDown ends the link and waits for its wire. It returns cause, with what
// the wire can add to it.
func (l *link) shutDown(cause error) error {
	l.cut(cause)
	<-l.ended
	return l.wire.explain(cause)
}

// forLog turns the SDK's error for a request into one that is safe to log. The
// SDK's own may quote the upstream at any length, secrets included.
func (l *link) forLog(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The SDK closes the wire itself when a handshake fails.
	if cause := context.Cause(l.life); cause != nil && !errors.Is(cause, errWireClosed) {
		return cause
	}
	if failure, ok := errors.AsType[*httpError](err); ok {
		return failure
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return fmt.Errorf("error %d: %w", refusal.Code, &jsonrpc.Error{Code: refusal.Code, Message: l.excerpt(refusal.Message)})
	}
	return errors.New(l.excerpt(err.Error()))
}

// maxFrame leaves room for the largest result, escaped or in base64.
const maxFrame = 16 << 20

var (
	errGone         = errors.New("it exited, or closed its end of the connection")
	errWireClosed   = errors.New("the connection was closed")
	errFrameTooLong = errors.New("it sent a message of more than 16 MiB")
)

// A wire carries one link's messages, over stdio or HTTP. It must report each
// one that it sends to [pendingCalls.sent], and each one that it receives to
// [link.received] before the SDK sees it. It must cut the link at a frame that
// is longer than maxFrame.
type wire interface {
	mcp.Transport
	// serve runs until the link is cut, and then frees all that the wire holds.
	serve()
	// explain adds to an error what the wire knows of the upstream's state.
	explain(error) error
}

// appendLine adds the next line to a frame. At the end of the input it returns
// what there is, with the error.
func appendLine(frame []byte, in *bufio.Reader) ([]byte, error) {
	for {
		piece, err := in.ReadSlice('\n')
		if len(frame)+len(piece) > maxFrame {
			return nil, errFrameTooLong
		}
		frame = append(frame, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return frame, err
		}
	}
}

// decode returns nil if data is not a JSON-RPC message.
func decode(data []byte) jsonrpc.Message {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if !json.Valid(data) { // The SDK would accept a message with other text after it.
		return nil
	}
	msg, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		return nil
	}
	return msg
}
