package host

import "bytes"

// A lineWriter hands on what is written to it a line at a time.
type lineWriter struct {
	add     func(line string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		text, complete := bytes.CutSuffix(line, []byte("\n"))
		if w.partial = append(w.partial, text...); complete {
			w.add(string(w.partial))
			w.partial = w.partial[:0]
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.add(string(w.partial))
	}
}
