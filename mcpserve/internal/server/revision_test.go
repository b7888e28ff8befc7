package server

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestNoRevisionIsNewerThanWeKnow(t *testing.T) {
	if newest := slices.Max(mcp.SupportedProtocolVersions()); newest != sessionlessRevision {
		t.Errorf("the SDK negotiates %s; see what that changes for tools/call", newest)
	}
}

// The SDK answers tools/list, and this package tools/call. They must treat a
// request's revision alike.
func TestRevisionsAreHandledAsTheSDKDoes(t *testing.T) {
	const (
		revision     = `"io.modelcontextprotocol/protocolVersion":`
		capabilities = `,"io.modelcontextprotocol/clientCapabilities":`
	)
	type envelope struct {
		Result sessionlessResult `json:"result"`
		Error  struct {
			Code int                                `json:"code"`
			Data mcp.UnsupportedProtocolVersionData `json:"data"`
		} `json:"error"`
	}
	for _, tc := range []struct {
		name, meta string
		code       int
	}{
		{"no handshake", ``, -32600},
		{"an old revision, and no handshake", revision + `"2025-11-25"`, -32600},
		{"sessionless", revision + `"2026-07-28"` + capabilities + `{}`, 0},
		{"no capabilities", revision + `"2026-07-28"`, -32602},
		{"a future revision", revision + `"2099-01-01"` + capabilities + `{}`, mcp.CodeUnsupportedProtocolVersion},
	} {
		t.Run(tc.name, func(t *testing.T) {
			requests, replies := serveOnPipes(t)
			ask := func(method string) (reply envelope) {
				_, err := fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":"tools_list","_meta":{%s}}}`+"\n", method, tc.meta)
				must(t, err)
				line, err := replies.ReadBytes('\n')
				must(t, err)
				must(t, json.Unmarshal(line, &reply))
				return reply
			}
			ours, sdks := ask("tools/call"), ask("tools/list")
			if !reflect.DeepEqual(ours, sdks) || ours.Error.Code != tc.code {
				t.Errorf("got %+v; the SDK gives %+v, and the code should be %d", ours, sdks, tc.code)
			}
		})
	}
}
