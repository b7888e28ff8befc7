package server

import (
	"fmt"
	"strings"
	"testing"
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
