package search

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
)

// Terms are stored: after a release, a change to these needs a migration.
func TestIdentifierTermsArePinned(t *testing.T) {
	for word, want := range map[string]string{
		"getUserById":                          "getuserbyid .get .user .by .id",
		"parseHTTPResponse":                    "parsehttprespons .pars .http .respons",
		"listUserIDs":                          "listuserid .list .user .id",
		"python3":                              "python3 .python .3",
		"OAuth2":                               "oauth2 .oauth .2",
		"32GB":                                 "32gb .32 .gb",
		"db01":                                 "db01 .db .01",
		"MySQL8":                               "mysql8 .mysql .my .sql .8",
		"iPhone15":                             "iphone15 .iphon .phone .15",
		"größeÄndern":                          "grosseandern .gross .andern",
		"src/api/getUser.ts":                   "src api getu .get .user ts",
		"0xC00A":                               "0xc00a",
		"9f1c2e7a-ab12-4d3e-8b5f-6c0a1d2e3f4b": "9f1c2e7a ab12 4d3e 8b5f 6c0a1d2e3f4b",
		"Python":                               "python",
		"UUIDs":                                "uuid",
		"x86":                                  "x86",
		"k8s":                                  "k8s",
		"ecbeed5":                              "ecbeed5",
		"dQw4w9WgXcQ":                          "dqw4w9wgxcq",
	} {
		if got := strings.TrimSpace(string(Analyse(word))); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func TestRandomIDsAreSeldomSplit(t *testing.T) {
	const samples = 2000
	for name, encode := range map[string]func([]byte) string{
		"hex": hex.EncodeToString, "base32": base32.StdEncoding.EncodeToString, "base64": base64.StdEncoding.EncodeToString,
	} {
		random, id, split := rand.NewChaCha8([32]byte{}), make([]byte, 20), 0
		for range samples {
			_, _ = random.Read(id) // it never fails
			if strings.Contains(string(Analyse(encode(id))), partMark) {
				split++
			}
		}
		if split > samples/20 {
			t.Errorf("%d of %d ids in %s have parts", split, samples, name)
		}
	}
}
