package cli

import (
	"testing"
	"time"

	"openprogram.internal/authority/audit"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("east", 3600))
	for value, want := range map[string]string{
		"90m":        "2026-03-10T10:30:00+01:00",
		"7d":         "2026-03-03T12:00:00+01:00",
		"2026-01-31": "2026-01-31T00:00:00+01:00",
	} {
		if got, err := parseSince(value, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("parseSince(%q) = %v, %v; want %s", value, got, err, want)
		}
	}
	for _, value := range []string{"", "7", "d", "-1h", "-1d", "1.5d", "99999999999d", "2026-02-30", "yesterday"} {
		if got, err := parseSince(value, now); err == nil {
			t.Errorf("parseSince(%q) = %v, want an error", value, got)
		}
	}
}

func TestParseEvent(t *testing.T) {
	for value, want := range map[string]audit.Event{
		"mcp.auth.failed": audit.AuthFailed,
		"auth.failed":     audit.AuthFailed,
		"finished":        audit.TurnFinished,
		"failed":          "", // two events end so
		"inished":         "",
		"":                "",
	} {
		if got, err := parseEvent(value); got != want || (err == nil) != (want != "") {
			t.Errorf("parseEvent(%q) = %q, %v; want %q", value, got, err, want)
		}
	}
}
