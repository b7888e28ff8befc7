package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A Frame is one line on the wire. Its JSON-RPC fields are filled in only for
// lines from the server.
type Frame struct {
	// Sent is true for a line to the server.
	Sent bool   `json:"-"`
	Line []byte `json:"-"`

	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *jsonrpc.Error  `json:"error"`
}

// Answers reports whether the frame is the response to the request whose id
// has this JSON text.
func (f Frame) Answers(id string) bool { return f.Method == "" && string(f.ID) == id }

// A Progress is the content of a progress notification.
type Progress struct {
	Token    json.RawMessage `json:"progressToken"`
	Progress float64         `json:"progress"`
	Message  string          `json:"message"`
}

// Progress returns the frame's content if it is a progress notification.
func (f Frame) Progress() (p Progress, ok bool) {
	ok = f.Method == "notifications/progress" && json.Unmarshal(f.Params, &p) == nil
	return p, ok
}

// parseFrame returns an error unless the server's line is JSON-RPC.
func parseFrame(line []byte) (Frame, error) {
	f := Frame{Line: line}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&f); err != nil {
		return f, err
	}
	switch isAnswer := f.Result != nil || f.Error != nil; {
	case decoder.InputOffset() != int64(len(line)) || !utf8.Valid(line):
		return f, errors.New("it is not one UTF-8 JSON value")
	case f.Version != "2.0":
		return f, errors.New(`"jsonrpc" is not "2.0"`)
	case isAnswer == (f.Method != ""), f.Result != nil && f.Error != nil, isAnswer && f.ID == nil:
		return f, errors.New("it is neither a request, a notification nor a response")
	}
	return f, nil
}
