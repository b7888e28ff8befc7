package review

import (
	"strings"
	"testing"

	"openprogram.internal/sessions"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("more ", 20)
	for _, tt := range []struct {
		name   string
		now    string
		copies []string
		want   string
	}{
		{"there is none", "a x b", nil, ""},
		{"an edit on top of the last", "a x y b", []string{"a x b"}, "a x b"},
		{"a line is taken back", "a x b", []string{"a guard x b"}, "a guard x b"},
		{"the staged version is nearer", "a x y b", []string{"a x p q b", "a x b"}, "a x b"},
		{"the newer among equals", "a x b", []string{"a x p b", "a x q b"}, "a x p b"},
		{"other work was stashed", "a x b", []string{"a y b"}, ""},
		{"most of it is taken back", "a x b", []string{"a x " + long + "b"}, ""},
	} {
		var copies []sessions.Copy
		for _, words := range tt.copies {
			copies = append(copies, sessions.Copy{Digest: words, Text: textOf(words)})
		}
		if got, _ := nearest(changeOf(modified("f", "a b", tt.now)).files[0], copies); got.Digest != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got.Digest, tt.want)
		}
	}
}
