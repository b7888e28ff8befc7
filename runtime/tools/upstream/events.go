package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// An eventStream is a body of server-sent events. It passes each event on
// unchanged, once the link has seen the message in it. It only finds where
// events end, and leaves parsing to the SDK, which needs their "id" and "retry".
type eventStream struct {
	body    io.Closer
	in      *bufio.Reader
	link    *link
	release func() // ends the request

	unread []byte // the rest of the current event
	err    error  // what follows it
}

func newEventStream(body io.ReadCloser, l *link, release func()) *eventStream {
	return &eventStream{body: body, in: bufio.NewReader(body), link: l, release: release}
}

func (s *eventStream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.err == nil {
		s.unread, s.err = s.next()
	}
	if len(s.unread) == 0 {
		return 0, s.err
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// next reads as far as the blank line that ends an event.
func (s *eventStream) next() (event []byte, err error) {
	var data []byte
	for ended := false; !ended; {
		start := len(event)
		event, err = appendLine(event, s.in)
		if errors.Is(err, errFrameTooLong) {
			s.link.cut(err)
			return nil, err
		}
		if piece, ok := bytes.CutPrefix(event[start:], []byte("data:")); ok {
			data = append(data, piece...)
		}
		ended = err != nil || len(bytes.TrimRight(event[start:], "\r\n")) == 0
	}
	s.link.received(decode(data))
	return event, err
}

func (s *eventStream) Close() error {
	defer s.release()
	return s.body.Close()
}
