package upstream

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// streamWait bounds the handshake's wait for the stream of notifications to
// open. A proxy may hold its header back until the first event.
const streamWait = 3 * time.Second

// listen answers the SDK's request for the stream of notifications. That stream
// is optional, but the SDK gives up the session if it cannot be opened or keeps
// ending. So the SDK gets one that lasts as long as the link.
func (w *httpWire) listen(req *http.Request) *http.Response {
	events, feed := io.Pipe()
	tried := make(chan struct{})
	go func() {
		defer feed.Close()
		markTried := sync.OnceFunc(func() { close(tried) })
		for pause := minBackoff; w.relay(req, feed, markTried); pause = min(2*pause, maxBackoff) {
			select {
			case <-time.After(pause):
				w.link.toolsChanged.Store(true) // Word of a change may have been missed.
			case <-w.link.life.Done():
				return
			}
		}
		<-w.link.life.Done()
	}()
	select {
	case <-tried:
	case <-time.After(streamWait):
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStreamType}}, Body: events}
}

// relay opens the upstream's stream once, and copies its whole events to feed.
// It reports whether the stream is worth opening again.
func (w *httpWire) relay(req *http.Request, feed io.Writer, tried func()) (again bool) {
	client := http.Client{Transport: roundTripper(w.exchange), CheckRedirect: w.checkRedirect}
	resp, err := client.Do(req)
	tried()
	if err != nil {
		return true
	}
	defer resp.Body.Close()
	stream, offered := resp.Body.(*eventStream)
	for offered {
		event, err := stream.next()
		if err != nil {
			return true
		}
		if _, err := feed.Write(event); err != nil {
			break
		}
	}
	return resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusConflict || resp.StatusCode == http.StatusTooManyRequests
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
