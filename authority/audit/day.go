package audit

import (
	"fmt"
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
