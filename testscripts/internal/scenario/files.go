package scenario

import (
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// write makes a file that a txtar cannot hold: binary, huge, or with a path in it.
func (w *world) write(args []string) error {
	w.usage(len(args) == 2, "write FILE TEXT")
	file := w.MkAbs(args[0])
	w.Check(os.MkdirAll(filepath.Dir(file), 0o755))
	return os.WriteFile(file, []byte(w.expand(args[1])), 0o644)
}

// holds succeeds if any file below a directory contains the text.
func (w *world) holds(args []string) error {
	w.usage(len(args) == 2 && args[1] != "", "holds DIR TEXT")
	files, err := filesHolding(w.MkAbs(args[0]), args[1])
	w.Check(err)
	w.print(files...)
	if len(files) == 0 {
		return errors.New("no file holds the text")
	}
	return nil
}

func filesHolding(dir, text string) (files []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			files = append(files, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a running server's lock file
		}
		return err
	})
	return files, err
}

// audit prints the audit lines whose event has the prefix.
func (w *world) audit(args []string) error {
	var asWritten bool
	args = w.parse(args, func(flags *flag.FlagSet) { flags.BoolVar(&asWritten, "json", false, "") })
	w.usage(len(args) <= 1, "audit [-json] [EVENT]")
	lines, err := w.home.Audit()
	w.Check(err)
	w.print()
	for _, line := range lines {
		switch {
		case !strings.HasPrefix(line.Event, strings.Join(args, "")):
		case asWritten:
			w.print(line.Text)
		default:
			w.print(strings.Join(strings.Fields(line.Event+" "+line.Tool+" "+line.Reason), " "))
		}
	}
	return nil
}
