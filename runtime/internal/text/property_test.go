package text

import (
	"math/rand/v2"
	"strings"
	"testing"

	"openprogram.internal/runtime/internal/mask"
	"openprogram.internal/runtime/redact"
)

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	letters  = capitals + "abcdefghijklmnopqrstuvwxyz"
)

// A sample is a random text, with what it must look like once it is masked.
type sample struct {
	*rand.Rand
	secret       string // the server's own
	text, masked strings.Builder
}

// forSamples checks a property of n texts, each of up to size items. The same
// texts are made on every run.
func forSamples(t *testing.T, n, size int, check func(t *testing.T, m Masks, s *sample)) {
	credentials := mask.NewCredentials()
	for seed := range uint64(n) {
		s := &sample{Rand: rand.New(rand.NewPCG(seed, 0))}
		s.secret = s.random(letters, 12, 60)
		for range size - s.IntN(size/2) {
			s.addItem()
			s.show(s.pick(" ", "\n", "\r\n", "\n\n", `", "`, "\t", "é"))
		}
		if check(t, Masks{Secrets: redact.New(s.secret), Credentials: credentials}, s); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func (s *sample) addItem() {
	switch s.IntN(8) {
	case 0:
		s.hide(s.secret)
	case 1:
		s.hide(s.pick("ghp_", "github_pat_", "glpat-", "xoxb-1-", "sk_live_", "whsec_", "AIza", "GOCSPX-", "sk-", "sk-ant-") + s.random(letters, 40, 200))
	case 2:
		s.hide(s.pick("AKIA", "ASIA") + s.random(capitals, 16, 16))
	case 3:
		s.show(s.pick("aws_secret_access_key = ", `"SecretAccessKey": "`))
		s.hide(s.random(letters+"/+", 40, 40))
	case 4:
		s.addPrivateKey()
	default:
		s.show(s.ordinary())
	}
}

func (s *sample) addPrivateKey() {
	kind, lineBreak := s.pick("", "RSA ", "OPENSSH ")+"PRIVATE KEY-----", s.pick("\n", "\r\n", "\n    ", "\n# ")
	s.show("-----BEGIN " + kind + lineBreak)
	for range 1 + s.IntN(30) {
		s.hide(s.random(letters+"/+", 64, 70))
		s.show(lineBreak)
	}
	s.hide(s.random(letters, 4, 60) + "=")
	s.show(lineBreak + "-----END " + kind)
}

// ordinary returns text that is no credential, though it may be close to one.
func (s *sample) ordinary() string {
	return s.pick("return nil", "naïve", "[redacted]", "task-admin-list-of-all-the-open-items", "ghp_…", "sk-short", "AKIA",
		"-----BEGIN PUBLIC KEY-----", "aws_secret_access_key = getenv()", s.random("0123456789abcdef", 41, 64))
}

func (s *sample) show(text string) {
	s.text.WriteString(text)
	s.masked.WriteString(text)
}

func (s *sample) hide(text string) {
	s.text.WriteString(text)
	s.masked.WriteString(mask.Text)
}

func (s *sample) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *sample) random(alphabet string, least, most int) string {
	text := make([]byte, least+s.IntN(most-least+1))
	for i := range text {
		text[i] = alphabet[s.IntN(len(alphabet))]
	}
	return string(text)
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(at-60, 0)
	t.Errorf("from byte %d:\ngot  %.200q\nwant %.200q", at, got[at:], want[at:])
}

func TestMaskingHidesEveryCredentialAndNothingElse(t *testing.T) {
	forSamples(t, 300, 12, func(t *testing.T, m Masks, s *sample) {
		wantText(t, string(m.Clean([]byte(s.text.String()))), s.masked.String())
	})
}

func TestMaskingTwiceIsMaskingOnce(t *testing.T) {
	forSamples(t, 300, 12, func(t *testing.T, m Masks, s *sample) {
		once := string(m.Clean([]byte(s.text.String())))
		wantText(t, string(m.Clean([]byte(once))), once)
	})
}

func TestMaskingKeepsTheLinesOfDamagedText(t *testing.T) {
	forSamples(t, 300, 12, func(t *testing.T, m Masks, s *sample) {
		damaged := []byte(s.text.String())
		for range 1 + len(damaged)/50 {
			damaged[s.IntN(len(damaged))] = s.pick("\n", "\r", " ", "\\", "-", "\xe9")[0]
		}
		if got, want := strings.Count(string(m.Clean(damaged)), "\n"), strings.Count(string(damaged), "\n"); got != want {
			t.Errorf("got %d lines, want %d, of %q", got, want, damaged)
		}
	})
}

func TestChunksAreMaskedAsTheWholeTextIs(t *testing.T) {
	forSamples(t, 6, 8000, func(t *testing.T, m Masks, s *sample) {
		scanner := NewScanner(m)
		if err := scanner.Reset(strings.NewReader(s.text.String()), int64(s.text.Len()), Encoding{}); err != nil {
			t.Fatal(err)
		}
		var shown strings.Builder
		chunks := 0
		for ; scanner.Scan(t.Context()); chunks++ {
			if got, want := scanner.Chunk().Line, 1+strings.Count(shown.String(), "\n"); got != want {
				t.Errorf("chunk %d starts in line %d, want %d", chunks, got, want)
			}
			shown.Write(scanner.Clean())
		}
		if chunks < 2 {
			t.Errorf("the text has only %d chunks", chunks)
		}
		wantText(t, shown.String(), s.masked.String())
	})
}
