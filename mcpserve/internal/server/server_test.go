package server

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcptoken"
)

// An exchange is a request, and a pattern for each line that follows it.
type exchange struct {
	method, params string
	want           []string
}

func ask(method, params string, want ...string) exchange { return exchange{method, params, want} }

// These are the places where the server leans on details of the SDK.
func TestProtocol(t *testing.T) {
	const (
		revision    = `"_meta":{"io.modelcontextprotocol/protocolVersion":`
		sessionless = revision + `"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
		call        = `"name":"tools_list"`
		plainResult = `"result":\{"content":\[\{"type":"text","text":"\[\]"\}\]\}`
		sixInOrder  = `"sessions_list".*"session_get".*"prompt_send".*"prompt_cancel".*"tools_list".*"tool_call"`
	)
	handshake := ask("initialize", `"protocolVersion":"2025-11-25"`, `"protocolVersion":"2025-11-25"`)
	for name, exchanges := range map[string][]exchange{
		"before the handshake": {
			ask("ping", "", `"result":\{\}`),
			ask("tools/list", "", `-32600.*initialize must come first`),
			ask("tools/call", call, `-32600.*initialize must come first`),
			ask("initialize", `"protocolVersion":5`, `-32600.*takes a string`),
			handshake,
		},
		"after the handshake": {
			handshake,
			ask("tools/list", "", sixInOrder),
			ask("tools/list", `"cursor":"x"`, `-32602`),
			ask("tools/call", call, plainResult),
			ask("tools/call", `"name":"memory_add"`, `-32601.*run through tool_call`),
			ask("initialize", `"protocolVersion":"2025-11-25"`, `-32600.*only once`),
		},
		"a handshake that asks for too new a revision": {
			ask("initialize", `"protocolVersion":"2026-07-28"`, `"protocolVersion":"2025-11-25"`),
			ask("tools/call", call, plainResult),
		},
		"a handshake after a look": {
			ask("server/discover", sessionless, `"supportedVersions"`),
			handshake,
			ask("tools/call", call, plainResult),
		},
		"no handshake": {
			ask("tools/list", revision+`"2026-07-28"}`, `-32602`),
			ask("tools/list", revision+`"2099-01-01","io.modelcontextprotocol/clientCapabilities":{}}`, `-32022.*"supported"`),
			ask("tools/list", sessionless, `"resultType":"complete".*`+sixInOrder),
			ask("tools/call", sessionless+","+call, `serverInfo.*"resultType":"complete"`),
		},
		// One that stayed open would keep the next request from being read.
		"a subscription ends at once": {
			ask("subscriptions/listen", sessionless+`,"notifications":{"toolsListChanged":true,"resourceSubscriptions":["a:b"]}`, `acknowledged`, `"result"`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requests, replies := serveOnPipes(t)
				for _, e := range exchanges {
					fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s}}`+"\n", e.method, e.params)
					for _, want := range e.want {
						if got, err := replies.ReadString('\n'); !regexp.MustCompile(want).MatchString(got) {
							t.Errorf("%s {%s} got %.300s, %v; want %s", e.method, e.params, got, err, want)
						}
					}
				}
			})
		})
	}
}

// serveOnPipes runs a server with the empty config until the test ends.
func serveOnPipes(t *testing.T) (requests io.Writer, replies *bufio.Reader) {
	dir := mcptoken.Dir(filepath.Join(t.TempDir(), "state"))
	_, err := dir.Create()
	must(t, err)
	a, err := app.Open(app.Options{Dir: dir, Stderr: t.Output()})
	must(t, err)
	caller, err := authority.Client(a.Principal, "0123456789abcdef")
	must(t, err)

	s := &Server{App: a, Caller: caller, Authenticate: func() error { return nil }}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), in, out) }()
	t.Cleanup(func() {
		toServer.Close()
		must(t, <-served)
		a.Close()
		time.Sleep(time.Minute) // The connection's timers run out.
	})
	return toServer, bufio.NewReader(fromServer)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
