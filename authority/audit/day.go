package audit

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A day is a UTC date, counted from 1970.
type day int64

const (
	secondsPerDay = 24 * 60 * 60
	fileLayout    = time.DateOnly + ".jsonl"
)

func dayOf(t time.Time) day { return day(t.Unix() / secondsPerDay) }

func (d day) path(dir string) string {
	return filepath.Join(dir, time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(fileLayout))
}

func logDir(stateDir string) string { return filepath.Join(stateDir, "audit") }

func checkDir(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file or a symlink, not a directory: move it away", dir)
	}
	return err
}

// listDays returns the days that have a file, oldest first.
func listDays(dir string) ([]day, error) {
	if err := checkDir(dir); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	var days []day
	for _, file := range files {
		if t, err := time.Parse(fileLayout, file.Name()); err == nil {
			days = append(days, dayOf(t))
		}
	}
	return days, err
}

// A dayFile is one day's file, open for appending.
type dayFile struct {
	*os.File
	day  day
	info fs.FileInfo
}

func openDayFile(dir string, d day) (*dayFile, error) {
	f, info, err := openRegular(d.path(dir), os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm() != 0o600 {
		if err := f.Chmod(0o600); err != nil {
			f.Close()
			return nil, err
		}
	}
	return &dayFile{File: f, day: d, info: info}, nil
}

// stillAtPath reports whether the file has been neither deleted nor replaced.
func (f *dayFile) stillAtPath() bool {
	info, err := os.Lstat(f.Name())
	return err == nil && os.SameFile(info, f.info)
}

// append writes line. If it landed on the end of a line that a crash or a full
// disk left unfinished, append writes it again. The check comes after the write
// because the bytes before our line can no longer change; checking first would
// need a lock among processes.
func (f *dayFile) append(line []byte) error {
	for {
		if _, err := f.Write(line); err != nil {
			return err
		}
		end, err := f.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		before := [1]byte{'\n'}
		if start := end - int64(len(line)); start > 0 {
			if _, err := f.ReadAt(before[:], start-1); err != nil {
				return err
			}
		}
		if before[0] == '\n' {
			return nil
		}
	}
}

func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	notRegular := fmt.Errorf("%s is not a regular file: move it away", path)
	f, err := os.OpenFile(path, flag|openNoFollowNoWait, 0o600)
	if err != nil {
		if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
			err = notRegular
		}
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}
