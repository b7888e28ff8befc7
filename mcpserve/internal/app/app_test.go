package app

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"openprogram.internal/mcptoken"
)

// The empty config has no budget, and keeps no project's sessions from another.
func TestAConfigThatIsBeingSavedIsNotTakenForEmpty(t *testing.T) {
	for name, beginSave := range map[string]func(file string) error{
		"truncated":    func(file string) error { return os.Truncate(file, 0) },
		"renamed away": func(file string) error { return os.Rename(file, file+"~") },
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := mcptoken.Dir(filepath.Join(t.TempDir(), "state"))
			save := func() {
				if err := os.WriteFile(dir.ConfigFile(), []byte(`{"budget": {"turns_per_hour": 5}}`), 0o600); err != nil {
					t.Error(err)
				}
			}
			if err := os.Mkdir(string(dir), 0o700); err != nil {
				t.Fatal(err)
			}
			save()
			a, err := Open(Options{Dir: dir, Stderr: io.Discard})
			if err != nil {
				t.Fatal(err)
			}
			defer a.Close()

			if err := beginSave(dir.ConfigFile()); err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(100*time.Millisecond, save)
			if got := a.budget().TurnsPerHour; got != 5 {
				t.Errorf("%s: the limit is %d turns, want 5", name, got)
			}
		})
	}
}

func TestTwoWritesInOneClockTickAreBothSeen(t *testing.T) {
	w := watchedFile{name: filepath.Join(t.TempDir(), "config.json")}
	tick := time.Now().Add(time.Minute) // The test cannot outlast it.
	for _, text := range []string{"one", "two"} {
		if err := os.WriteFile(w.name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(w.name, tick, tick); err != nil {
			t.Fatal(err)
		}
		if !w.changed() {
			t.Errorf("writing %q went unnoticed", text)
		}
		if w.changed() {
			t.Errorf("writing %q was noticed twice", text)
		}
	}
}
