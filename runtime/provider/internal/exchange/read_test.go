package exchange

import (
	"bufio"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEvents(t *testing.T) {
	for stream, want := range map[string][]string{
		"event: a\ndata: 1\n\ndata: 2\n\n":       {"a=1", "=2"},
		"data: [1,\n: note\ndata: 2]\nid: 7\n\n": {"=[1,\n2]"},
		"event: a\n\ndata:\n\ndata: 1\n\n":       {"=1"},
		"data: 1\nunknown: 2\n\n":                {"=1"},
		"error: {}\n\n":                          {"error={}"},
		"data: [DONE]":                           {"=[DONE]"},
		"data: 1\n\ndata: {\"cut":                {"=1"},
		"data: longer than the buffer of 16\n\n": {"=longer than the buffer of 16"},
		"data: 1\r\n\r\n\r\n\r\ndata: 2\r\n":     {"=1", "=2"},
		"data: 1\n\n{\"error\":1}":               {"=1", `={"error":1}`},
		"data: 1\n\nunknown\n\ndata: 2\n\n":      {"=1", "=2"},
	} {
		var got []string
		for event, err := range events(bufio.NewReaderSize(strings.NewReader(stream), 16)) {
			if err != nil {
				t.Errorf("%q: %v", stream, err)
			}
			got = append(got, event.Type+"="+event.Data)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", stream, got, want)
		}
	}
}

// Read in quadratic time, either of these would take many minutes.
func TestALongEventIsReadInLinearTime(t *testing.T) {
	for _, line := range []string{"data: a\n", "\n"} {
		stream := "data: 1\n\n" + strings.Repeat(line, 1<<20) + "data: 2\n\n"
		count := 0
		for _, err := range events(bufio.NewReader(iotest.OneByteReader(strings.NewReader(stream)))) {
			if count++; err != nil {
				t.Fatal(err)
			}
		}
		if count != 2 {
			t.Errorf("%q: %d events, want 2", line, count)
		}
	}
}
