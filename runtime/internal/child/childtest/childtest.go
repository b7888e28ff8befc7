// Package childtest lets a test see when processes that are not its own
// children start and end, without sleeping or trusting a pid.
package childtest

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// patience is reached only by a test that is failing.
const patience = 30 * time.Second

// A Lifeline is a named pipe. The processes under test open it for writing
// and keep it open, so that it ends when the last of them does.
type Lifeline struct {
	Path string

	t      testing.TB
	keeper *os.File // keeps the pipe from ending before anyone has opened it
	lines  chan string
}

// NewLifeline makes one that lasts as long as the test.
func NewLifeline(t testing.TB) *Lifeline {
	t.Helper()
	l := &Lifeline{Path: filepath.Join(t.TempDir(), "lifeline"), t: t, lines: make(chan string, 1024)}
	if err := syscall.Mkfifo(l.Path, 0o600); err != nil {
		t.Fatal(err)
	}
	l.keeper = l.open(os.O_RDWR)
	go l.read(l.open(os.O_RDONLY))
	t.Cleanup(func() { _ = l.keeper.Close() })
	return l
}

func (l *Lifeline) open(flag int) *os.File {
	f, err := os.OpenFile(l.Path, flag, 0)
	if err != nil {
		l.t.Fatal(err)
	}
	return f
}

func (l *Lifeline) read(pipe io.ReadCloser) {
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		l.lines <- lines.Text()
	}
	_ = pipe.Close()
	close(l.lines)
}

// Next waits for a process to write a line, and returns it.
func (l *Lifeline) Next() string {
	l.t.Helper()
	select {
	case line := <-l.lines:
		return line
	case <-time.After(patience):
		l.t.Fatal("no process wrote to the lifeline")
		return ""
	}
}

// End waits until every process has let go, and returns the lines not yet read.
func (l *Lifeline) End() (lines []string) {
	l.t.Helper()
	_ = l.keeper.Close()
	for timeout := time.After(patience); ; {
		select {
		case line, ok := <-l.lines:
			if !ok {
				return lines
			}
			lines = append(lines, line)
		case <-timeout:
			l.t.Fatal("a process lives on")
		}
	}
}

// OpenFiles counts this process's descriptors.
func OpenFiles(t testing.TB) int {
	t.Helper()
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}
