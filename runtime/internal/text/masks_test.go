package text

import (
	"errors"
	"strings"
	"testing"

	"openprogram.internal/runtime/internal/mask"
	"openprogram.internal/runtime/redact"
)

// Of all the text in these tests, only credentials hold a Q.
func credentials(lineBreak string) string {
	return strings.Join([]string{
		"ghp_" + strings.Repeat("Q", 36),
		"aws_secret_access_key = " + strings.Repeat("Q", 40),
		"-----BEGIN " + "PRIVATE KEY-----",
		strings.Repeat("Q", 64),
		strings.Repeat("Q", 64),
		"QQ==",
		"-----END PRIVATE KEY-----",
		"",
	}, lineBreak)
}

func TestNoChunkBorderShowsACredential(t *testing.T) {
	s := NewScanner(Masks{Credentials: mask.NewCredentials()})
	for name, test := range map[string]struct {
		lineBreak, filler string
		border            int
	}{
		"between lines":        {"\n", ".......\n", bufferSize - mask.Margin},
		"end of a buffer":      {"\n", ".......\n", bufferSize},
		"end of a piece":       {`\n`, ".", bufferSize - holdBack},
		"start of a piece":     {`\n`, ".", bufferSize - holdBack - overlap},
		"a line past a buffer": {" ", ".", bufferSize},
	} {
		hidden := " " + credentials(test.lineBreak)
		filler := strings.Repeat(test.filler, bufferSize)
		for shift := range len(hidden) {
			content := filler[:test.border-shift] + hidden + filler[:2*holdBack+overlap]
			if err := s.Reset(strings.NewReader(content), int64(len(content)), Encoding{}); err != nil {
				t.Fatal(err)
			}
			var shown strings.Builder
			for s.Scan(t.Context()) {
				shown.Write(s.Clean())
			}
			if got := shown.String(); strings.Contains(got, "Q") || !strings.Contains(got, "END PRIVATE KEY") ||
				strings.Count(got, "\n") != strings.Count(content, "\n") {
				t.Fatalf("%s, shift %d: %.400q", name, shift, strings.Trim(got, ".\n "))
			}
		}
	}
}

func TestDecodeAgreesWithTheScanner(t *testing.T) {
	masks := Masks{Secrets: redact.New("own-QQQQ"), Credentials: mask.NewCredentials()}
	s := NewScanner(masks)
	for _, file := range []string{
		"", "a\r\nb", "\ufeffa\rb\r", "caf\xe9 own-QQQQ\n", "\xff\xfea\x00\n\x00", "a\x00b\x00\x01\x00",
		strings.Repeat(credentials("\n"), 2000), credentials("\r"),
	} {
		scanErr := s.Reset(strings.NewReader(file), int64(len(file)), Encoding{})
		var scanned strings.Builder
		for scanErr == nil && s.Scan(t.Context()) {
			scanned.Write(s.Clean())
		}
		got, err := masks.Decode([]byte(file))
		if !errors.Is(err, scanErr) || string(got) != scanned.String() || strings.Contains(string(got), "Q") {
			t.Errorf("%.40q: got %.80q, %v; scanned %.80q, %v", file, got, err, scanned.String(), scanErr)
		}
	}
}
