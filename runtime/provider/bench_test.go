package provider

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkComplete measures all of a request but the network.
func BenchmarkComplete(b *testing.B) {
	for _, d := range dialects() {
		for _, turns := range []int{0, 1000} {
			b.Run(fmt.Sprintf("%s/turns=%d", d.api, turns), func(b *testing.B) {
				req, text := hello(), strings.Repeat("word ", 40)
				for i := range turns {
					req.Messages = append(req.Messages, step(call(fmt.Sprint("call_", i), "find", text)), assistant(text), user(text))
				}
				client := cannedClient(b, d.api, d.answer("hi"))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := client.Complete(b.Context(), req); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
