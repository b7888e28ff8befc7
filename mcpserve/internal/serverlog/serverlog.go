// Package serverlog keeps what servers write to stderr, which their hosts
// hide. Any number of processes share two files in the state directory: the
// current one, and the one that it replaced when that was full. A [Writer]
// appends to them, and a [Reader] follows them.
package serverlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	currentFile  = "server.log"
	previousFile = "server.log.1"
	maxFileSize  = 10 << 20

	timeLayout = "2006-01-02T15:04:05.000Z07:00"
)

// Stamp returns text as the log stores it, with the time and the name of the
// process in front of each line.
func Stamp(t time.Time, process, text string) string {
	var stamped strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&stamped, t.UTC().Format(timeLayout), process, strings.TrimSuffix(line, "\n"))
	}
	return stamped.String()
}

// A Line is one line of the log.
type Line struct {
	// Time is zero if a full disk cut the line short within its stamp.
	Time time.Time
	// Text starts with the name of the process, and has no newline.
	Text string
}

func parseLine(stored string) Line {
	stored = strings.TrimSuffix(stored, "\n")
	stamp, text, _ := strings.Cut(stored, " ")
	t, err := time.Parse(timeLayout, stamp)
	if err != nil {
		return Line{Text: stored}
	}
	return Line{Time: t, Text: text}
}

// A Writer appends to the log in a state directory. It holds nothing open
// between writes, and never makes the directory.
type Writer struct{ Dir string }

// errReplaced means that the file which was opened is no longer the current one.
var errReplaced = errors.New("the log file was replaced")

// Write appends lines that [Stamp] made, keeping them together. They must be
// less than a file holds. It waits while another process is writing.
func (w Writer) Write(lines []byte) (int, error) {
	for {
		switch err := w.tryWrite(lines); {
		case err == nil:
			return len(lines), nil
		case !errors.Is(err, errReplaced):
			return 0, err
		}
	}
}

// tryWrite holds the lock on the current file while it either appends to the
// file or, if the lines would not fit, moves it aside.
func (w Writer) tryWrite(lines []byte) (err error) {
	path := filepath.Join(w.Dir, currentFile)
	f, opened, err := openFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := lock(f); err != nil {
		return err
	}
	// The process that had the lock may have moved the file, or added to it.
	current, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !os.SameFile(opened, current):
		return errReplaced
	case err != nil:
		return err
	}
	if endsInMidLine(f, current.Size()) {
		lines = append([]byte{'\n'}, lines...)
	}
	if current.Size() > 0 && current.Size()+int64(len(lines)) > maxFileSize {
		if err := os.Rename(path, filepath.Join(w.Dir, previousFile)); err != nil {
			return err
		}
		return errReplaced
	}
	_, err = f.Write(lines)
	return err
}

// endsInMidLine reports whether a full disk cut the last write short.
func endsInMidLine(f *os.File, size int64) bool {
	var last [1]byte
	_, err := f.ReadAt(last[:], size-1) // This fails for an empty file.
	return err == nil && last[0] != '\n'
}

// A Reader reads the log in a state directory, and remembers how far it got.
// It takes no lock, so a slow reader holds up no server.
type Reader struct {
	Dir   string
	files []*cursor // These are in order of age, oldest first.
}

// A cursor is an open file of the log, under whichever name it has been given.
type cursor struct {
	file   *os.File
	info   fs.FileInfo
	offset int64
}

// ReadNew passes each whole line that it has not passed before to show, oldest
// first. It stops at the first error, which may be show's.
func (r *Reader) ReadNew(show func(Line) error) error {
	// Opening the current file first misses nothing if it is moved meanwhile.
	end := len(r.files)
	current, err := r.open(currentFile, end)
	if err != nil {
		return err
	}
	previous, err := r.open(previousFile, end)
	if err != nil {
		return err
	}
	for _, c := range r.files {
		if err := c.readNew(show); err != nil {
			return err
		}
	}
	r.keepOnly(current, previous)
	return nil
}

// open returns the cursor on the file that has this name now, or nil if there
// is no such file. A new cursor takes that place in r.files.
func (r *Reader) open(name string, place int) (*cursor, error) {
	f, info, err := openFile(filepath.Join(r.Dir, name), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, c := range r.files {
		if os.SameFile(c.info, info) {
			return c, f.Close()
		}
	}
	r.files = slices.Insert(r.files, place, &cursor{file: f, info: info})
	return r.files[place], nil
}

// Close lets go of the files.
func (r *Reader) Close() { r.keepOnly() }

func (r *Reader) keepOnly(wanted ...*cursor) {
	var kept []*cursor
	for _, c := range r.files {
		if slices.Contains(wanted, c) {
			kept = append(kept, c)
		} else {
			_ = c.file.Close() // Nothing was written.
		}
	}
	r.files = kept
}

func (c *cursor) readNew(show func(Line) error) error {
	info, err := c.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < c.offset {
		c.offset = 0 // The owner has emptied the file.
	}
	lines := bufio.NewReader(io.NewSectionReader(c.file, c.offset, info.Size()-c.offset))
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil // A line with no end yet is read again next time.
		} else if err != nil {
			return err
		}
		c.offset += int64(len(line))
		if err := show(parseLine(line)); err != nil {
			return err
		}
	}
}

// openFile refuses all but a regular file, so that the log is never written
// through a symlink and nobody waits on a FIFO.
func openFile(path string, flag int) (*os.File, fs.FileInfo, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file, so servers keep no log; move it away", path)
	}
	f, err := os.OpenFile(path, flag|noFollow, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, info, nil
}
