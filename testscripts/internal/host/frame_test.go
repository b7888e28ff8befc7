package host

import "testing"

// Every scenario relies on this to notice stray output.
func TestOnlyJSONRPCIsAFrame(t *testing.T) {
	for line, want := range map[string]bool{
		`{"jsonrpc":"2.0","id":1,"result":{}}`:                              true,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`: true,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{}}`:   true,

		``:                              false,
		`listening on stdio`:            false,
		`{"level":"info"}`:              false,
		`{"id":1,"result":{}}`:          false,
		`{"jsonrpc":"2.0","id":1}`:      false,
		`{"jsonrpc":"2.0","result":{}}`: false,

		`{"jsonrpc":"2.0","id":1,"result":{}} and more`:                         false,
		`{"jsonrpc":"2.0","id":1,"result":{},"error":{"code":0,"message":"x"}}`: false,
		"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"\xff\"}":                    false,
	} {
		if _, err := parseFrame([]byte(line)); (err == nil) != want {
			t.Errorf("parseFrame(%q) = %v, want a frame: %t", line, err, want)
		}
	}
}
