package text

import (
	"errors"
	"io"
	"strings"
	"testing"

	"openprogram.internal/runtime/redact"
)

func TestPiecesHoldNoPartOfASecretOrCharacter(t *testing.T) {
	for _, secret := range []string{"QZXJQZXJ", strings.Repeat("QZ", 2048)} {
		s := NewScanner(Masks{Secrets: redact.New(secret)})
		for shift := range 12 {
			unit := secret + "€€€"
			content := strings.Repeat("x", shift) + strings.Repeat(unit, 3*bufferSize/len(unit)) + "end"
			if err := s.Reset(strings.NewReader(content), int64(len(content)), Encoding{}); err != nil {
				t.Fatal(err)
			}
			var last string
			for s.Scan(t.Context()) {
				last = string(s.Clean())
				if rest := strings.Trim(last, "x€[redact]n"); rest != "" || s.Chunk().Line != 1 {
					t.Fatalf("shift %d: line %d holds %.20q", shift, s.Chunk().Line, rest)
				}
			}
			if !strings.HasSuffix(last, "[redacted]€€€end") {
				t.Fatalf("shift %d: the end is missing", shift)
			}
		}
	}
}

// brokenFile fails where its content ends.
type brokenFile struct{ *strings.Reader }

func (f brokenFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.Reader.ReadAt(p, offset)
	if err != nil {
		err = io.ErrClosedPipe
	}
	return n, err
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	s := NewScanner(Masks{})
	if err := s.Reset(brokenFile{strings.NewReader(strings.Repeat("a\n", bufferSize))}, 3*bufferSize, Encoding{}); err != nil {
		t.Fatal(err)
	}
	for s.Scan(t.Context()) {
		continue
	}
	if !errors.Is(s.Err(), io.ErrClosedPipe) {
		t.Errorf("Err() = %v", s.Err())
	}
}
