package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestNoRevisionIsNewerThanWeKnow(t *testing.T) {
	if newest := slices.Max(mcp.SupportedProtocolVersions()); newest != sessionlessRevision {
		t.Errorf("the SDK negotiates %s; see what that changes for the methods in Server.handle", newest)
	}
}

// An envelope is the part of a reply that depends on the request's revision.
type envelope struct {
	Result struct {
		sessionlessResult
		mcp.Cacheable
		Revision string `json:"protocolVersion"`
	} `json:"result"`
	Error *struct {
		Code int                                `json:"code"`
		Data mcp.UnsupportedProtocolVersionData `json:"data"`
	} `json:"error"`
}

func TestMethodsAreAnsweredAsTheSDKWould(t *testing.T) {
	const (
		revision     = `"_meta":{"io.modelcontextprotocol/protocolVersion":`
		capabilities = `,"io.modelcontextprotocol/clientCapabilities":{}`
		sessionless  = revision + `"2026-07-28"` + capabilities + `}`
	)
	for name, params := range map[string]string{
		"no revision":          `"_meta":{}`,
		"an old revision":      revision + `"2025-11-25"}`,
		"sessionless":          sessionless,
		"no capabilities":      revision + `"2026-07-28"}`,
		"a future revision":    revision + `"2099-01-01"` + capabilities + `}`,
		"a cursor":             sessionless + `,"cursor":"x"`,
		"an old handshake":     `"protocolVersion":"2024-11-05"`,
		"a late handshake":     `"protocolVersion":"2026-07-28"`,
		"an unknown handshake": `"protocolVersion":"1999-01-01"`,
		"a number":             `"protocolVersion":5`,
	} {
		for _, method := range []string{"initialize", "tools/list", "tools/call", "ping", "prompts/list"} {
			t.Run(method+" with "+name, func(t *testing.T) {
				request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":"tools_list",%s}}`, method, params)
				ours, sdks := askOnce(t, serveOnPipes, request), askOnce(t, serveBareSDK, request)
				if sdks.Error != nil {
					sdks.Error.Code = cmp.Or(sdks.Error.Code, -32600) // The transport gives this code to an error that has none.
				}
				if !reflect.DeepEqual(ours, sdks) {
					t.Errorf("got %+v and %+v; the SDK gives %+v and %+v", ours.Result, ours.Error, sdks.Result, sdks.Error)
				}
			})
		}
	}
}

func askOnce(t *testing.T, serve func(testing.TB) (io.Writer, *bufio.Reader), request string) (reply envelope) {
	requests, replies := serve(t)
	_, err := fmt.Fprintln(requests, request)
	must(t, err)
	line, err := replies.ReadBytes('\n')
	must(t, err)
	must(t, json.Unmarshal(line, &reply))
	return reply
}

func serveBareSDK(tb testing.TB) (requests io.Writer, replies *bufio.Reader) {
	server := mcp.NewServer(&mcp.Implementation{Name: "mcp-serve"}, nil)
	server.AddTool(&mcp.Tool{Name: "tools_list", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return new(mcp.CallToolResult), nil
		})
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	session, err := server.Connect(tb.Context(), &mcp.IOTransport{Reader: in, Writer: out}, nil)
	must(tb, err)
	tb.Cleanup(func() { _ = session.Close() })
	return toServer, bufio.NewReader(fromServer)
}
