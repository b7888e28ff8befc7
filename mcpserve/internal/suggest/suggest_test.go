package suggest

import (
	"strings"
	"testing"
)

func TestClosest(t *testing.T) {
	known := []string{"api", "api_key", "api_key_env", "base_url", "doctor", "ask", "claude-code", "claude-desktop", "sessions", "permission_rules"}
	for word, want := range map[string]string{
		"doctor":      "doctor",
		"docter":      "doctor",
		"dcotor":      "doctor",
		"aks":         "ask",
		"session":     "sessions",
		"baseUrl":     "base_url",
		"BASE-URL":    "base_url",
		"apikey":      "api_key",
		"api_key_evn": "api_key_env",
		"claude":      "claude-code",
		"permissions": "permission_rules",
		"banana":      "",
		"x":           "",
		"":            "",
		"___":         "",

		strings.Repeat("z", 1<<16): "",
	} {
		if got, ok := Closest(word, known); got != want || ok != (want != "") {
			t.Errorf("Closest(%.20q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
