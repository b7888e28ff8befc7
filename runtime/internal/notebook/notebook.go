// Package notebook takes the outputs out of a Jupyter notebook. They are most of its bytes,
// and they change with every run.
package notebook

import (
	"encoding/json"
	"path"
	"strings"
)

// Is reports whether a file is named as a notebook.
func Is(name string) bool { return strings.EqualFold(path.Ext(name), ".ipynb") }

// WithoutOutputs empties the lines that hold what a run has left, and so keeps the numbers
// of all others. From where a text stops being JSON, it is left as it is.
func WithoutOutputs(text string) string {
	var (
		kept   strings.Builder
		copied int
		// Python writes these numbers, which JSON lacks. Their stand-ins keep every offset.
		decoder = json.NewDecoder(strings.NewReader(strings.NewReplacer("NaN", "100", "Infinity", "10000000").Replace(text)))
	)
	for {
		token, err := decoder.Token()
		if err != nil {
			return kept.String() + text[copied:]
		}
		name, _ := token.(string)
		before := strings.TrimSuffix(text[:decoder.InputOffset()], `"`+name+`"`)
		isKey := strings.HasPrefix(strings.TrimLeft(text[decoder.InputOffset():], " \t\n"), ":")
		if !isKey || !isOutput(name) || decoder.Decode(new(json.RawMessage)) != nil {
			continue
		}
		start, end := len(strings.TrimRight(before, " \t")), len(text)-len(strings.TrimPrefix(text[decoder.InputOffset():], ","))
		kept.WriteString(text[copied:max(start, copied)] + strings.Repeat("\n", strings.Count(text[start:end], "\n")))
		copied = end
	}
}

func isOutput(key string) bool {
	switch key {
	case "outputs", "execution_count", "prompt_number", "attachments", "widgets", "execution", "ExecuteTime":
		return true
	}
	return false
}
