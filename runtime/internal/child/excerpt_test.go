package child

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"openprogram.internal/runtime/redact"
)

func tailOf(secrets redact.Secrets, pieces ...string) string {
	var tail Tail
	for _, piece := range pieces {
		must(io.WriteString(&tail, piece))
	}
	return tail.Text(secrets)
}

func TestExcerptsKeepTheirEnd(t *testing.T) {
	long := "first " + strings.Repeat("é", Window) + " last!"
	var none redact.Secrets
	for _, tt := range []struct{ got, prefix, suffix string }{
		{Head(none, "short\n"), "short", "short"},
		{Head(none, long), "first", "é…"},
		{tailOf(none, "a", "b\xff\n"), "ab", "b\uFFFD"},
		{tailOf(none, long, long), "…", "é last!"},
	} {
		if !strings.HasPrefix(tt.got, tt.prefix) || !strings.HasSuffix(tt.got, tt.suffix) || len(tt.got) > maxExcerpt+10 || !utf8.ValidString(tt.got) {
			t.Errorf("got %d bytes, want %q to %q: %q", len(tt.got), tt.prefix, tt.suffix, tt.got)
		}
	}
}

func TestNoCutLeavesPartOfASecret(t *testing.T) {
	for _, size := range []int{43, 200, maxSecret} {
		secret := strings.Repeat("S", size-1) + "Z"
		secrets := redact.New(secret)
		for shift := range 50 {
			pad := strings.Repeat(".", shift*7)
			text := pad + strings.Repeat(secret, 2*Window/size) + pad
			for _, got := range []string{Head(secrets, text), tailOf(secrets, text[:100], text[100:])} {
				if strings.ContainsAny(got, "SZ") {
					t.Fatalf("a secret of %d bytes, shifted by %d, shows: %q", size, len(pad), got)
				}
			}
		}
	}
}
