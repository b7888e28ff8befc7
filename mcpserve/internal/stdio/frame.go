package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"openprogram.internal/runtime/jsonscan"
	"openprogram.internal/runtime/tool"
)

// MaxResult is the most bytes of a result that fit in a frame, whatever its id.
const MaxResult = maxFrame - 2*maxID

const (
	maxFrame  = 16 << 20 // The SDK's client has the same limit.
	maxDepth  = 200
	maxValues = 100_000
	maxID     = 1024
)

// A line is one frame's bytes, and what was learnt while they went past.
type line struct {
	data    []byte // It is nil if the line is too long.
	tooLong bool
	outline
}

// weight stands for the memory that serving the frame takes. A decoded value
// costs about as much as 128 bytes of text do.
func (l *line) weight() int { return min(len(l.data)+128*l.values, maxFrame) }

// readLine reads one line. However long that is, it keeps at most maxFrame
// bytes in memory. A last line without a newline is returned before the error.
func readLine(r *bufio.Reader) (line, error) {
	const slack = len("\r\n")
	var l line
	for {
		chunk, err := r.ReadSlice('\n')
		l.scan(chunk)
		l.tooLong = l.tooLong || len(l.data)+len(chunk) > maxFrame+slack
		if l.tooLong {
			l.data = nil
		} else {
			l.data = append(l.data, chunk...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && len(l.data) == 0 && !l.tooLong {
			return line{}, err
		}
		l.data = bytes.Trim(bytes.TrimPrefix(l.data, []byte("\uFEFF")), " \t\r\n")
		l.tooLong = l.tooLong || len(l.data) > maxFrame
		return l, nil
	}
}

// An outline scans JSON text in constant memory for its depth, its width and
// its id. The id lets a frame that is too large to decode still get a reply
// that names it.
type outline struct {
	deepest int
	values  int // An empty object or array counts twice.
	id      json.RawMessage

	scanner jsonscan.Scanner
	member  []byte // This is the start of the current top-level `"key":value`.
}

func (o *outline) scan(chunk []byte) {
	for _, b := range chunk {
		atTop := o.scanner.Depth == 1
		o.scanner.Step(b)
		if !o.scanner.InString {
			if b == ',' {
				o.values++
			}
			switch {
			case b == ' ', b == '\t', b == '\r':
				continue
			case b == '{', b == '[':
				o.values++
				o.deepest = max(o.deepest, o.scanner.Depth)
				continue
			case atTop && (b == ',' || b == '}'):
				if id, ok := bytes.CutPrefix(o.member, []byte(`"id":`)); ok {
					o.id = bytes.Clone(id)
				}
				o.member = o.member[:0]
				continue
			}
		}
		if o.scanner.Depth == 1 && len(o.member) < 2*maxID {
			o.member = append(o.member, b)
		}
	}
}

// An Error is a JSON-RPC error. One that a handler returns is sent exactly as
// it is.
type Error struct {
	Code    int64           `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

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

// withoutHTMLEscapes undoes the SDK's escapes for <, > and &. At six bytes each,
// they could take a result past the limit on a frame.
func withoutHTMLEscapes(result json.RawMessage) json.RawMessage {
	return json.RawMessage(strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(result)))
}

// encodeReply echoes the id byte for byte. A nil id is written as null.
func encodeReply(id, result json.RawMessage, failure *Error) []byte {
	return encode(struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  json.RawMessage `json:"result,omitempty"`
		Error   *Error          `json:"error,omitempty"`
	}{"2.0", id, result, failure})
}

func encodeProgress(token json.RawMessage, count int, message string) []byte {
	type params struct {
		Token    json.RawMessage `json:"progressToken"`
		Progress int             `json:"progress"`
		Message  string          `json:"message"`
	}
	return encode(struct {
		Version string `json:"jsonrpc"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{"2.0", "notifications/progress", params{token, count, message}})
}

func encode(message any) []byte {
	data, _ := tool.Marshal(message) // Its raw parts are valid JSON, so this cannot fail.
	return append(data, '\n')
}
