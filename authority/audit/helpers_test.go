package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"openprogram.internal/authority/audit"
)

// Tests that depend on the date run under synctest, whose clock starts here.
const firstDay = "2000-01-01.jsonl"

// torn stands for an error among the request ids that a log yields.
const torn = "(error)"

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newLog(tb testing.TB, retentionDays int) (stateDir string, log *audit.Log) {
	stateDir = tb.TempDir()
	log = audit.New(stateDir, retentionDays)
	tb.Cleanup(func() { must(tb, log.Close()) })
	return stateDir, log
}

func entry(requestID string) audit.Entry {
	return audit.Entry{Event: audit.ToolAllowed, ClientID: "0123456789abcdef", RequestID: requestID, Tool: "shared_read"}
}

func logPath(stateDir, name string) string { return filepath.Join(stateDir, "audit", name) }

func appendRaw(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	defer f.Close()
	_, err = f.WriteString(text)
	must(t, err)
}

func requestIDs(stateDir string, since time.Time) (ids []string) {
	for e, err := range audit.Read(stateDir, since) {
		if err != nil {
			e.RequestID = torn
		}
		ids = append(ids, e.RequestID)
	}
	return ids
}

func expect(t *testing.T, stateDir string, want ...string) {
	t.Helper()
	if got := requestIDs(stateDir, time.Time{}); !slices.Equal(got, want) {
		t.Errorf("the log holds %q, want %q", got, want)
	}
}
