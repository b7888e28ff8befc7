package app

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func newTestBacklog(to io.Writer) *backlog {
	return &backlog{to: to, dropNotice: func(n int) string { return fmt.Sprintln(n, "dropped") }}
}

func TestBacklogDropsWhatAStalledWriterHasNoRoomFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		resume := make(chan struct{})
		b := newTestBacklog(writerFunc(func(p []byte) (int, error) {
			<-resume
			return out.Write(p)
		}))
		b.add("first\n")
		synctest.Wait()
		half := strings.Repeat("x", maxBacklog/2-1) + "\n"
		for range 5 {
			b.add(half)
		}
		close(resume)
		b.wait(t.Context())
		if got, want := strings.ReplaceAll(out.String(), half, "half\n"), "first\nhalf\nhalf\n3 dropped\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestBacklogCountsWhatAFullDiskLost(t *testing.T) {
	var out strings.Builder
	b := newTestBacklog(writerFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC }))
	b.add("one\n")
	b.add("two\n")
	b.wait(t.Context())
	b.to = &out
	b.add("three\n")
	b.wait(t.Context())
	if got, want := out.String(), "three\n2 dropped\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
