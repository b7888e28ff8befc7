package exchange

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"unicode"

	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/sse"
	"openprogram.internal/runtime/provider/internal/wire"
)

// read decodes a body into draft. The first character decides whether it is
// JSON or a stream, because servers give both the wrong Content-Type. It calls
// finished after each event that leaves the draft finished but not closed.
func read(body io.Reader, decoder wire.Decoder, draft *wire.Draft, finished func()) error {
	source := bufio.NewReaderSize(body, 512) // The connection has a buffer too.
	for {
		first, _, err := source.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return fault.Transient("the response is empty")
		case err != nil:
			return err
		case unicode.IsSpace(first), first == '\uFEFF':
			continue
		}
		_ = source.UnreadRune() // cannot fail after ReadRune
		if first == '{' || first == '[' {
			return readWhole(source, decoder)
		}
		return readEvents(sse.NewReader(source), decoder, draft, finished)
	}
}

func readWhole(source io.Reader, decoder wire.Decoder) error {
	var body json.RawMessage
	err := json.NewDecoder(source).Decode(&body)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.Unreadable([]byte(err.Error()))
	}
	if err != nil {
		return err
	}
	return decoder.Whole(body)
}

func readEvents(events *sse.Reader, decoder wire.Decoder, draft *wire.Draft, finished func()) error {
	for draft.Stage != wire.Closed {
		event, err := events.Next()
		if other, ok := errors.AsType[*sse.NotStreamError](err); ok {
			return fault.Unreadable([]byte(other.Line))
		}
		_, tooLarge := errors.AsType[*fault.Error](err)
		switch {
		case err != nil && !tooLarge && draft.Stage == wire.Finished:
			return nil // the reply is whole, and only the usage is lost
		case errors.Is(err, io.EOF):
			return fault.Transient("the response ended before the model had finished")
		case err != nil:
			return err
		case event.Name == "error":
			return fault.FromBody(event.Data)
		case event.Name == "ping":
			continue
		}
		if err := decoder.Event(event); err != nil {
			return err
		}
		if draft.Stage == wire.Finished {
			finished()
		}
	}
	return nil
}
