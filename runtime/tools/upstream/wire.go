package upstream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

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
