package audit_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/authority/audit"
)

func TestReadSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, log := newLog(t, 0)
		expect(t, dir)
		ids := []string{"a", "b", "c", "d", "e"}
		var times []time.Time
		for _, id := range ids {
			times = append(times, time.Now())
			must(t, log.Write(entry(id)))
			time.Sleep(13 * time.Hour)
		}
		for i, since := range append(times, time.Now()) {
			if got := requestIDs(dir, since.In(time.FixedZone("east", 14*3600))); !slices.Equal(got, ids[i:]) {
				t.Errorf("since %v: got %q, want %q", since, got, ids[i:])
			}
		}
	})
}

func TestReadGoesOnPastDamage(t *testing.T) {
	dir := t.TempDir()
	appendRaw(t, logPath(dir, firstDay), "\x00\x00\n\n{}\nnull\n"+
		`{"time":946684800,"event":"mcp.later.event","request_id":"a","later_field":1}`+"\n"+`{"time":9`)
	appendRaw(t, logPath(dir, "2000-01-02.jsonl"), `{"time":946771200.5,"event":"mcp.tool.failed","request_id":"b"}`+"\n")
	expect(t, dir, torn, torn, torn, "a", torn, "b")

	for _, err := range audit.Read(dir, time.Time{}) {
		if err == nil || !strings.Contains(err.Error(), firstDay+":1:") {
			t.Errorf("the first error does not name its file and line: %v", err)
		}
		break
	}
}
