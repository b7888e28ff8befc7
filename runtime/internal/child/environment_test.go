package child

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"openprogram.internal/runtime/redact"
	"openprogram.internal/runtime/tools/external"
)

func TestEnvironment(t *testing.T) {
	const secret = "sk-0123456789abcdef"
	var log strings.Builder
	host := external.Host{
		Environ: []string{"HOME=/home/a", "LANG=C", "LC_ALL=C", "LC_TOKEN=t", "TZ=" + secret, "AWS_KEY=k", "LD_PRELOAD=x.so", "odd"},
		Secrets: redact.New(secret),
		Log:     slog.New(slog.NewTextHandler(&log, nil)),
	}
	got := Environment(host, "docs", map[string]string{"LANG": "fr", "MODE": "a=b", "AUTH": "Bearer " + secret})

	if want := []string{"HOME=/home/a", "LANG=fr", "LC_ALL=C", "MODE=a=b", "PATH=" + defaultPath}; !slices.Equal(got, want) {
		t.Errorf("environment = %q, want %q", got, want)
	}
	if text := log.String(); !strings.Contains(text, "variable=AUTH") || !strings.Contains(text, "variable=TZ") || strings.Contains(text, secret) {
		t.Errorf("log = %s", text)
	}
}
