package stdio

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A peer is the client's end of a Conn, in a synctest bubble, which also fails
// the test if any goroutine is left behind.
type peer struct {
	t       *testing.T
	in      *io.PipeWriter
	out     *bufio.Reader
	revoked atomic.Bool
	ended   chan error
}

var errRevoked = errors.New("revoked")

func withPeer(t *testing.T, callTool func(*Call) (json.RawMessage, error), test func(*peer)) {
	synctest.Test(t, func(t *testing.T) {
		in, toConn := io.Pipe()
		fromConn, out := io.Pipe()
		p := &peer{t: t, in: toConn, out: bufio.NewReader(fromConn), ended: make(chan error, 1)}
		conn := New(in, out, Options{Busy: func() bool { return false }, Log: slog.New(slog.DiscardHandler), Check: func() error {
			if p.revoked.Load() {
				return errRevoked
			}
			return nil
		}})
		go serve(t.Context(), conn, callTool)
		go func() { p.ended <- conn.Wait(t.Context()) }()
		defer conn.Close()
		defer toConn.Close()
		defer fromConn.Close()
		test(p)
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for the timers to run out
	})
}

// serve stands in for the SDK, and runs each request on a goroutine of its own.
func serve(ctx context.Context, conn *Conn, handle func(*Call) (json.RawMessage, error)) {
	for {
		msg, err := conn.Read(ctx)
		if err != nil {
			return
		}
		go func() {
			result, err := handle(conn.Current())
			_ = conn.Write(ctx, &jsonrpc.Response{ID: msg.(*jsonrpc.Request).ID, Result: result, Error: err})
		}()
	}
}

func (p *peer) call(id int, method string) {
	fmt.Fprintf(p.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{"_meta":{"progressToken":"t"}}}`+"\n", id, method)
}

func (p *peer) cancel(id int) {
	fmt.Fprintf(p.in, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`+"\n", id)
}

func (p *peer) expect(fragment string) {
	p.t.Helper()
	if got, err := p.out.ReadString('\n'); err != nil || !strings.Contains(got, fragment) {
		p.t.Fatalf("got %.200q, %v; want %s in it", got, err, fragment)
	}
}

// untilCancelled answers "stop" at once, and anything else with its cause.
func untilCancelled(call *Call) (json.RawMessage, error) {
	if call.method == "stop" {
		return json.RawMessage(`"stopped"`), nil
	}
	if refusal := call.Check(); refusal != nil {
		return nil, refusal
	}
	call.Admit()
	<-call.Context().Done()
	return nil, &Error{Message: context.Cause(call.Context()).Error()}
}

func TestEndOfInputCancelsAfterTheGrace(t *testing.T) {
	withPeer(t, untilCancelled, func(p *peer) {
		p.call(1, "wait")
		start := time.Now()
		p.in.Close()
		p.expect(ErrClosed.Error())
		if err, waited := <-p.ended, time.Since(start); err != nil || waited != finishGrace {
			p.t.Errorf("ended with %v after %v", err, waited)
		}
	})
}

func TestCheckRunsWhileACallIsInFlight(t *testing.T) {
	withPeer(t, untilCancelled, func(p *peer) {
		p.call(1, "wait")
		time.Sleep(5*CheckInterval + time.Millisecond)
		p.revoked.Store(true)
		start := time.Now()
		p.expect("revoked")
		if err, waited := <-p.ended, time.Since(start); !errors.Is(err, errRevoked) || waited > CheckInterval {
			p.t.Errorf("ended with %v after %v", err, waited)
		}
	})
}

func TestCancellingGetsPastTheLimit(t *testing.T) {
	withPeer(t, untilCancelled, func(p *peer) {
		for id := range maxCalls {
			p.call(id, "wait")
		}
		p.call(1000, "wait")
		p.expect(`"id":1000,"error":{"code":-32600,"message":"invalid request: too many calls`)
		p.call(1001, "stop")
		p.expect(`"id":1001,"result":"stopped"`)
		p.cancel(7)
		p.expect(`"id":7,"error":{"code":0,"message":"request cancelled"}`)
	})
}

func TestNextFrameWaitsForAdmission(t *testing.T) {
	var started atomic.Int32
	slow := func(*Call) (json.RawMessage, error) {
		started.Add(1)
		time.Sleep(time.Second)
		return json.RawMessage("{}"), nil
	}
	withPeer(t, slow, func(p *peer) {
		p.call(1, "a")
		go p.call(2, "b")
		if synctest.Wait(); started.Load() != 1 {
			p.t.Errorf("%d calls have started, want 1", started.Load())
		}
		p.expect(`"id":1,`)
		p.expect(`"id":2,`)
	})
}

func TestUnreadProgressIsDroppedAndNeverFollowsTheResult(t *testing.T) {
	chatty := func(call *Call) (json.RawMessage, error) {
		for range 100_000 {
			call.Progress("busy")
		}
		time.AfterFunc(time.Second, func() { call.Progress("late") })
		return json.RawMessage(`"done"`), nil
	}
	withPeer(t, chatty, func(p *peer) {
		p.call(1, "a")
		time.Sleep(2 * time.Second)
		sent := 0
		for frame, _ := p.out.ReadString('\n'); !strings.Contains(frame, "done"); frame, _ = p.out.ReadString('\n') {
			if sent++; !strings.Contains(frame, fmt.Sprintf(`"progress":%d,`, sent)) {
				p.t.Fatalf("frame %d is %s", sent, frame)
			}
		}
		if sent == 0 || sent > maxProgressBacklog/frameOverhead {
			p.t.Errorf("%d notifications were kept", sent)
		}
		fmt.Fprintln(p.in, "not JSON")
		p.expect("-32700")
	})
}

func TestReadingStopsWhileTheClientIsBehind(t *testing.T) {
	var served atomic.Int32
	large := func(*Call) (json.RawMessage, error) {
		served.Add(1)
		return json.RawMessage(`"` + strings.Repeat("a", maxBacklog/4) + `"`), nil
	}
	withPeer(t, large, func(p *peer) {
		go func() {
			for id := range 20 {
				p.call(id, "a")
			}
		}()
		if time.Sleep(time.Hour); served.Load() != 4 {
			p.t.Errorf("%d calls were served to a client that reads nothing, want 4", served.Load())
		}
		for id := range 20 {
			p.expect(fmt.Sprintf(`"id":%d,`, id))
		}
	})
}
