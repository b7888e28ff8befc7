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

// serveOnPipes runs a server with one share and an instant model.
func serveOnPipes(tb testing.TB) (requests io.Writer, replies *bufio.Reader) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Paris"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	tb.Cleanup(model.Close)
	dir, share := mcptoken.Dir(filepath.Join(tb.TempDir(), "state")), tb.TempDir()
	token, err := dir.Create()
	must(tb, err)
	must(tb, os.WriteFile(filepath.Join(share, "file.txt"), []byte(strings.Repeat(fmt.Sprintf("%-63s\n", "line"), 64)), 0o600))
	must(tb, os.WriteFile(dir.ConfigFile(), fmt.Appendf(nil, `{
		"mcp_server": {"exposed_tools": ["memory_add", "memory_search", "memory_get", "session_search", "session_read", "shared_list", "shared_read", "shared_grep"]},
		"providers": {"local": {"api": "openai", "base_url": %q}},
		"agents": {"main": {"model": "local/instant"}},
		"shared": {"app": %q}}`, model.URL, share), 0o600))

	a, err := app.Open(app.Options{Dir: dir, Stderr: os.Stderr})
	must(tb, err)
	tb.Cleanup(a.Close)
	caller, err := authority.Client(a.Principal, "0123456789abcdef")
	must(tb, err)
	s := &Server{App: a, Caller: caller, Authenticate: func() error {
		_, err := dir.Authenticate(token)
		return err
	}}
	in, toServer, err := os.Pipe()
	must(tb, err)
	fromServer, out, err := os.Pipe()
	must(tb, err)
	served := make(chan error)
	go func() { served <- s.Serve(tb.Context(), in, out) }()
	tb.Cleanup(func() {
		must(tb, <-served)
		for _, f := range []*os.File{in, toServer, fromServer, out} {
			f.Close()
		}
	})
	return toServer, bufio.NewReader(fromServer)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
