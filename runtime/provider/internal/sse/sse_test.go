package sse

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestNext(t *testing.T) {
	for stream, want := range map[string][]string{
		"event: a\ndata: 1\n\ndata: 2\n\n":       {"a=1", "=2"},
		"data: [1,\n: note\ndata: 2]\nid: 7\n\n": {"=[1,\n2]"},
		"event: a\n\ndata:\n\ndata: 1\n\n":       {"=1"},
		"data: 1\nunknown: 2\n\n":                {"=1"},
		"error: {}\n\n":                          {"error={}"},
		"data: [DONE]":                           {"=[DONE]"},
		"data: 1\n\ndata: {\"cut":                {"=1"},
		"data: longer than the buffer of 16\n\n": {"=longer than the buffer of 16"},
	} {
		events := NewReader(bufio.NewReaderSize(strings.NewReader(stream), 16))
		var got []string
		event, err := events.Next()
		for ; err == nil; event, err = events.Next() {
			got = append(got, event.Name+"="+string(event.Data))
		}
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", stream, got, err, want)
		}
	}
}
