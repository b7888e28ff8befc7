package audit_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/authority/audit"
)

func TestWriteMakesPrivateFiles(t *testing.T) {
	for _, umask := range []int{0, 0o777} {
		synctest.Test(t, func(t *testing.T) {
			dir, log := newLog(t, 0)
			defer syscall.Umask(syscall.Umask(umask))
			must(t, log.Write(entry("a")))
			for name, want := range map[string]fs.FileMode{"": 0o700, firstDay: 0o600} {
				info, err := os.Stat(logPath(dir, name))
				must(t, err)
				if got := info.Mode().Perm(); got != want {
					t.Errorf("umask %o: audit/%s has mode %o, want %o", umask, name, got, want)
				}
			}
		})
	}
}

func TestEachUTCDayHasAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, log := newLog(t, 0)
		time.Sleep(24*time.Hour - time.Microsecond)
		must(t, log.Write(audit.Entry{Event: audit.AuthFailed, Time: time.Unix(1, 0)}))
		time.Sleep(time.Microsecond)
		must(t, log.Write(audit.Entry{Event: audit.AuthFailed}))
		for name, stamp := range map[string]string{firstDay: "946771199.999999", "2000-01-02.jsonl": "946771200.000000"} {
			got, err := os.ReadFile(logPath(dir, name))
			if want := `{"time":` + stamp + `,"event":"mcp.auth.failed","client_id":""}` + "\n"; string(got) != want {
				t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
			}
		}
	})
}

// Each Log has its own descriptor, as it would in another process.
func TestManyWritersKeepLinesWhole(t *testing.T) {
	dir := t.TempDir()
	var want []string
	var writers sync.WaitGroup
	for l := range 4 {
		log := audit.New(dir, 90)
		defer log.Close()
		for g := range 4 {
			ids := make([]string, 200)
			for i := range ids {
				ids[i] = fmt.Sprint(l, g, i)
			}
			want = append(want, ids...)
			writers.Go(func() {
				for _, id := range ids {
					if err := log.Write(entry(id)); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	writers.Wait()
	got := requestIDs(dir, time.Time{})
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("read %d lines, want each of %d once", len(got), len(want))
	}
}

func TestLostFileIsReplaced(t *testing.T) {
	tests := map[string]func(path string) error{
		"deleted":           os.Remove,
		"directory deleted": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"renamed":           func(path string) error { return os.Rename(path, path+".old") },
		"emptied":           func(path string) error { return os.Truncate(path, 0) },
		"replaced":          func(path string) error { return errors.Join(os.Remove(path), os.WriteFile(path, nil, 0o600)) },
	}
	for name, lose := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir, log := newLog(t, 0)
				must(t, log.Write(entry("before")))
				must(t, lose(logPath(dir, firstDay)))
				must(t, log.Write(entry("after")))
				expect(t, dir, "after")
			})
		})
	}
}

func TestStateDirIsNeverMade(t *testing.T) {
	dir, log := newLog(t, 0)
	must(t, log.Write(entry("before")))
	must(t, os.RemoveAll(dir))
	if err := log.Write(entry("lost")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Write without a state directory: %v", err)
	}
	must(t, os.Mkdir(dir, 0o700))
	must(t, log.Write(entry("after")))
	expect(t, dir, "after")
}

func TestOddFilesAreRefused(t *testing.T) {
	tests := map[string]func(path, outside string) error{
		"symlink":   func(path, outside string) error { return os.Symlink(filepath.Join(outside, "target"), path) },
		"FIFO":      func(path, _ string) error { return syscall.Mkfifo(path, 0o600) },
		"directory": func(path, _ string) error { return os.Mkdir(path, 0o700) },
		"symlinked directory": func(path, outside string) error {
			return errors.Join(os.Remove(filepath.Dir(path)), os.Symlink(outside, filepath.Dir(path)))
		},
	}
	for name, plant := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir, log := newLog(t, 0)
				outside := t.TempDir()
				must(t, os.Mkdir(logPath(dir, ""), 0o700))
				must(t, plant(logPath(dir, firstDay), outside))
				if log.Write(entry("a")) == nil {
					t.Error("Write succeeded")
				}
				if files, _ := os.ReadDir(outside); len(files) > 0 {
					t.Errorf("Write made %v outside the log", files)
				}
				expect(t, dir, torn)
			})
		})
	}
}

func TestTornLineDoesNotSwallowTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, log := newLog(t, 0)
		appendRaw(t, logPath(dir, firstDay), `{"time":94668`)
		must(t, log.Write(entry("on opening")))
		appendRaw(t, logPath(dir, firstDay), `{"time":946684800.0,"event":"mcp.auth.failed"}`)
		must(t, log.Write(entry("while open")))
		expect(t, dir, torn, "on opening", torn, "while open")
	})
}

func TestPruning(t *testing.T) {
	const old, lastKept = "1999-12-21.jsonl", "1999-12-22.jsonl"
	others := []string{"1999-01-01.jsonl.gz", "1999-01-02.jsonl/inside", "notes.txt", "2001-01-01.jsonl"}
	for retention, gone := range map[int][]string{0: nil, 11: nil, 10: {old}, 9: {old, lastKept}} {
		synctest.Test(t, func(t *testing.T) {
			dir, log := newLog(t, retention)
			names := append([]string{old, lastKept}, others...)
			for _, name := range names {
				appendRaw(t, logPath(dir, name), "")
			}
			must(t, log.Write(entry("a")))
			for _, name := range names {
				if _, err := os.Stat(logPath(dir, name)); (err != nil) != slices.Contains(gone, name) {
					t.Errorf("retention %d: stat %s: %v", retention, name, err)
				}
			}
		})
	}
}

func TestLongRunningLogKeepsPruning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, log := newLog(t, 1)
		for _, id := range []string{"a", "b", "c"} {
			must(t, log.Write(entry(id)))
			time.Sleep(24 * time.Hour)
		}
		expect(t, dir, "b", "c")
	})
}

func TestWriteAfterClose(t *testing.T) {
	dir, log := newLog(t, 0)
	for _, id := range []string{"a", "b"} {
		must(t, log.Close())
		must(t, log.Write(entry(id)))
	}
	expect(t, dir, "a", "b")
}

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
