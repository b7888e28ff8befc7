package stdio

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// An Error is a JSON-RPC error. One that a handler returns is sent exactly as
// it is.
type Error struct {
	Code    int64           `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

var (
	// ErrNoReply is how a handler leaves its request unanswered.
	ErrNoReply = errors.New("no reply")
	// ErrForSDK is how a handler passes its request on to the SDK.
	ErrForSDK = errors.New("for the SDK")
)

// A frame is a JSON-RPC message from the client.
type frame struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`
}

func (f *frame) isResponse() bool { return f.Method == "" && (f.Result != nil || f.Error != nil) }

// decode returns the frame in a line, or the error to answer it with.
func decode(l line, hasRoom bool) (frame, *Error) {
	switch {
	case l.tooLong:
		return frame{}, invalidRequest("the frame is past the limit of 16 MiB")
	case l.deepest > maxDepth:
		return frame{}, invalidRequest("the frame is nested past the limit of 200 levels")
	case l.values > maxValues:
		return frame{}, invalidRequest("the frame is past the limit of 100,000 values")
	case !hasRoom:
		return frame{}, invalidRequest("the calls in flight would pass the limit of 20 MiB together; send this one when they are answered")
	case !utf8.Valid(l.data):
		return frame{}, &Error{Code: jsonrpc.CodeParseError, Message: "parse error: the frame is not UTF-8"}
	}
	var f frame
	err := json.Unmarshal(l.data, &f)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return frame{}, &Error{Code: jsonrpc.CodeParseError, Message: "parse error: send one JSON object on each line"}
	}
	_, usableID := parseID(f.ID)
	switch {
	case l.data[0] == '[':
		return frame{}, invalidRequest("batches are not supported; send one request on each line")
	case err == nil && f.isResponse():
		return f, nil
	case err != nil || f.Version != "2.0" || f.Method == "":
		return frame{}, invalidRequest(`a request is an object with "jsonrpc":"2.0" and a string "method"`)
	case f.ID != nil && !usableID:
		return frame{}, invalidRequest("the id must be a string or a number, within the limit of 1024 bytes")
	}
	return f, nil
}

func invalidRequest(why string) *Error {
	return &Error{Code: jsonrpc.CodeInvalidRequest, Message: "invalid request: " + why}
}

// parseID converts an id to the SDK's type, and reports whether it is usable.
// The SDK passes numbers through float64, so a number that it would round is
// replaced by a string that stands for it.
func parseID(raw json.RawMessage) (jsonrpc.ID, bool) {
	var value any
	if len(raw) > maxID || !utf8.Valid(raw) || json.Unmarshal(raw, &value) != nil {
		return jsonrpc.ID{}, false
	}
	if _, isNumber := value.(float64); isNumber {
		if _, err := strconv.ParseInt(string(raw), 10, 53); err != nil {
			value = "\x00" + string(raw)
		}
	}
	id, err := jsonrpc.MakeID(value)
	return id, err == nil && id.IsValid()
}

// encodeReply echoes the id byte for byte. A nil id is written as null.
func encodeReply(id, result json.RawMessage, failure *Error) []byte {
	key := `,"result":`
	if failure != nil {
		key = `,"error":`
		result, _ = json.Marshal(failure) // Its Data is valid JSON, so this cannot fail.
	}
	if id == nil {
		id = json.RawMessage("null")
	}
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(key), result, []byte("}\n"))
}

// publicError words a handler's or the SDK's error for the client. The SDK's
// messages quote the request, so only its codes and data are kept.
func publicError(err error) *Error {
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	sdk, ok := errors.AsType[*jsonrpc.Error](err)
	switch {
	case !ok:
		return invalidRequest("it cannot be served")
	case sdk.Code == jsonrpc.CodeMethodNotFound:
		return &Error{Code: sdk.Code, Message: "method not found"}
	case sdk.Code == jsonrpc.CodeInvalidParams:
		return &Error{Code: sdk.Code, Message: `invalid params: a field of "params" or "_meta" is missing or has the wrong type`}
	case sdk.Code == jsonrpc.CodeInvalidRequest:
		return invalidRequest(`the method needs "params", or is a notification and takes no id`)
	default:
		return &Error{Code: sdk.Code, Message: sdk.Message, Data: sdk.Data}
	}
}
