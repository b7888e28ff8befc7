package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"sync"
	"time"
)

// A Log appends to the audit log. It is safe for concurrent use.
type Log struct {
	dir           string
	retentionDays int

	mu   sync.Mutex
	file *dayFile // It is nil until it is needed.
}

// New returns the log of a state directory, and does no I/O. A day's file is
// kept for retentionDays after that day ends, or for ever if that is zero.
func New(stateDir string, retentionDays int) *Log {
	return &Log{dir: logDir(stateDir), retentionDays: retentionDays}
}

// SetRetention changes how many days are kept, from the next day's file on.
func (l *Log) SetRetention(days int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retentionDays = days
}

// Write appends e with the present time. Once it has returned nil, the line
// outlives the process; only [Log.Close] waits for the disk.
func (l *Log) Write(e Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Time = time.Now()
	if err := l.write(e); err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

func (l *Log) write(e Entry) error {
	line, err := e.MarshalJSON()
	if err != nil {
		return err
	}
	if today := dayOf(e.Time); l.file == nil || l.file.day != today || !l.file.stillAtPath() {
		_ = l.closeFile() // Trouble with the old file is no reason to refuse this line.
		if err := l.open(today); err != nil {
			return err
		}
	}
	return l.file.append(append(line, '\n'))
}

// Check reports whether today's file can be opened, and adds no line to it.
func (l *Log) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.closeFile() // Only opening the file is being checked.
	if err := l.open(dayOf(time.Now())); err != nil {
		return fmt.Errorf("open the audit log: %w", err)
	}
	return nil
}

// Close syncs and releases the open file. A later Write opens it again.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.closeFile(); err != nil {
		return fmt.Errorf("close the audit log: %w", err)
	}
	return nil
}

func (l *Log) closeFile() error {
	f := l.file
	if f == nil {
		return nil
	}
	l.file = nil
	return errors.Join(f.Sync(), f.Close())
}

func (l *Log) open(today day) error {
	// MkdirAll would bring back a state directory that the owner has deleted.
	err := os.Mkdir(l.dir, 0o700)
	if err == nil {
		err = os.Chmod(l.dir, 0o700) // The umask may have narrowed the mode.
	} else if errors.Is(err, fs.ErrExist) {
		err = checkDir(l.dir)
	}
	if err != nil {
		return err
	}
	if l.retentionDays > 0 {
		l.prune(today)
	}
	l.file, err = openDayFile(l.dir, today)
	return err
}

// prune removes the files that are past the retention period. It ignores
// errors: other processes prune too, and an old file that stays must not stop
// the work.
func (l *Log) prune(today day) {
	days, _ := listDays(l.dir)
	for _, d := range days {
		path := d.path(l.dir)
		if int(today-d) <= l.retentionDays {
			return
		}
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			_ = os.Remove(path)
		}
	}
}

// Read yields the entries made at or after since, oldest first. A torn line or
// an unreadable file is yielded as an error, and the consumer may go on past it.
func Read(stateDir string, since time.Time) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		dir := logDir(stateDir)
		days, err := listDays(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !yield(Entry{}, err) {
			return
		}
		for _, d := range days {
			if d < dayOf(since) {
				continue
			}
			for e, err := range readFile(d.path(dir)) {
				if (err != nil || !e.Time.Before(since)) && !yield(e, err) {
					return
				}
			}
		}
	}
}

func readFile(path string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		f, _, err := openRegular(path, os.O_RDONLY)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) { // A missing file was pruned after it was listed.
				yield(Entry{}, err)
			}
			return
		}
		defer f.Close()
		lines := bufio.NewReader(f)
		for number := 1; err == nil; number++ {
			var line []byte
			line, err = lines.ReadBytes('\n')
			if len(bytes.TrimSpace(line)) > 0 && !yield(parseLine(line, path, number)) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Entry{}, err)
		}
	}
}

func parseLine(line []byte, path string, number int) (Entry, error) {
	var e Entry
	if e.UnmarshalJSON(line) != nil {
		return Entry{}, fmt.Errorf("%s:%d: not a whole entry; a crash or a full disk may have torn it", path, number)
	}
	return e, nil
}
