package server

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"openprogram.internal/authority"
	"openprogram.internal/mcpserve/internal/app"
	"openprogram.internal/mcptoken"
)

// These run the server in process, for profiles. scripts/bench has the figures.

func BenchmarkSharedRead(b *testing.B) {
	benchmarkCall(b, `{"name":"tool_call","arguments":{"name":"shared_read","arguments":{"path":"app/file.txt"}}}`, `64\tline`)
}

func BenchmarkMemorySearch(b *testing.B) {
	benchmarkCall(b, `{"name":"tool_call","arguments":{"name":"memory_search","arguments":{"query":"coffee"}}}`, `"text":"[]"`)
}

func BenchmarkPrompt(b *testing.B) {
	benchmarkCall(b, `{"name":"prompt_send","arguments":{"prompt":"What is the capital of France?"}}`, `Paris`)
}

func benchmarkCall(b *testing.B, params, want string) {
	requests, replies := serveOnPipes(b)
	call := func(method, params string) string {
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
		reply, err := replies.ReadString('\n')
		must(b, err)
		return reply
	}
	call("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	b.ReportAllocs()
	for b.Loop() {
		if reply := call("tools/call", params); !strings.Contains(reply, want) {
			b.Fatalf("got %s, want %s in it", reply, want)
		}
	}
}

func serveOnPipes(b *testing.B) (requests io.Writer, replies *bufio.Reader) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Paris"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	b.Cleanup(model.Close)
	dir, share := mcptoken.Dir(filepath.Join(b.TempDir(), "state")), b.TempDir()
	token, err := dir.Create()
	must(b, err)
	must(b, os.WriteFile(filepath.Join(share, "file.txt"), []byte(strings.Repeat(fmt.Sprintf("%-63s\n", "line"), 64)), 0o600))
	must(b, os.WriteFile(dir.ConfigFile(), fmt.Appendf(nil, `{
		"mcp_server": {"exposed_tools": ["memory_add", "memory_search", "memory_get", "session_search", "session_read", "shared_list", "shared_read", "shared_grep"]},
		"providers": {"local": {"api": "openai", "base_url": %q}},
		"agents": {"main": {"model": "local/instant"}},
		"shared": {"app": %q}}`, model.URL, share), 0o600))

	a, err := app.Open(app.Options{Dir: dir, Stderr: os.Stderr})
	must(b, err)
	b.Cleanup(a.Close)
	caller, err := authority.Client(a.Principal, "0123456789abcdef")
	must(b, err)
	s := &Server{App: a, Caller: caller, Authenticate: func() error {
		_, err := dir.Authenticate(token)
		return err
	}}
	in, toServer, err := os.Pipe()
	must(b, err)
	fromServer, out, err := os.Pipe()
	must(b, err)
	served := make(chan error)
	go func() { served <- s.Serve(b.Context(), in, out) }()
	b.Cleanup(func() {
		must(b, <-served)
		for _, f := range []*os.File{in, toServer, fromServer, out} {
			f.Close()
		}
	})
	return toServer, bufio.NewReader(fromServer)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
