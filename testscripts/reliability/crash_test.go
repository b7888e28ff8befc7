package reliability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"openprogram.internal/testscripts/internal/feed"
	"openprogram.internal/testscripts/internal/host"
	"openprogram.internal/testscripts/internal/programs"
)

// Several hosts each start a server, keep it busy and kill it, over and over,
// so that every kill also lands among the writes of the others.
func TestCrashesInTurns(t *testing.T) {
	t.Parallel()
	const hosts = 4
	lives := size(40, 500) / hosts
	s := newSite(t, obey)
	victims := make([]*victim, hosts)
	together(t, hosts, func(i int) error {
		victims[i] = &victim{site: s, rng: random(t, i)}
		for life := range lives {
			if err := victims[i].liveAndDie(fmt.Sprintf("host-%d-life-%d", i, life)); err != nil {
				return err
			}
		}
		return nil
	})

	s.verify()
	client, cutShort := s.Connect(host.Options{}), 0
	for i, v := range victims {
		must(t, v.resume(client, fmt.Sprint("host-", i)))
		for _, session := range v.sessions {
			cutShort += unanswered(s.messages(session))
		}
	}
	if cutShort == 0 {
		t.Error("no kill landed in a turn")
	}
	s.verify()
	children, err := filepath.Glob(filepath.Join(s.Dir, "*.child"))
	must(t, err)
	for _, child := range children {
		must(t, awaitDeath(child))
	}
	t.Logf("%d kills cut %d turns short; %d notes and %d answers acknowledged and kept; %d children, all dead",
		hosts*lives, cutShort, len(s.ledger.notes.All()), len(s.ledger.turns.All()), len(children))
}

// A victim is one host's succession of servers.
type victim struct {
	*site
	rng      *rand.Rand
	sessions [2]string
}

// resume sends each session one prompt, which must not be told to wait.
func (v *victim) resume(client *host.Client, life string) (err error) {
	for i := 0; i < len(v.sessions) && err == nil; i++ {
		v.sessions[i], err = v.ask(client, v.sessions[i], fmt.Sprint("resume ", life))
	}
	return err
}

func (v *victim) liveAndDie(life string) error {
	client, err := v.Dial(host.Options{})
	if err != nil {
		return err
	}
	began := time.Now()
	if err := v.resume(client, life); err != nil {
		return err
	}
	pace := min(time.Since(began), time.Second)

	var (
		work   errgroup.Group
		doomed atomic.Bool
	)
	repeat := func(do func(n int) error) {
		work.Go(func() (err error) {
			for n := 0; n < 10_000 && err == nil; n++ {
				err = do(n)
			}
			if _, refused := errors.AsType[refusal](err); doomed.Load() && !refused {
				return nil // the connection broke, as it must
			}
			return err
		})
	}
	repeat(func(n int) error { return v.addNote(client, fmt.Sprint(life, " ", n)) })
	for i, session := range v.sessions {
		repeat(func(n int) error {
			_, err := v.ask(client, session, fmt.Sprint("work ", life, " ", i, " ", n))
			return err
		})
	}
	if childrenDie {
		client.Go("prompt_send", host.Prompt{Prompt: "linger " + filepath.Join(v.Dir, life+".child")})
	}

	dawdle(v.rng, 5*pace)
	doomed.Store(true)
	return errors.Join(kill(client.Conn), work.Wait())
}

func unanswered(messages []message) (n int) {
	for _, m := range messages {
		switch m.Kind {
		case "prompt":
			n++
		case "answer":
			n--
		}
	}
	return n
}

const childrenDie = runtime.GOOS == "linux"

func TestCrashKillsChildren(t *testing.T) {
	t.Parallel()
	if !childrenDie {
		t.Skip("only Linux can tie a child's life to its parent's")
	}
	s := newSite(t, obey)
	command, upstream := filepath.Join(s.Dir, "command"), filepath.Join(s.Dir, "upstream")
	s.WriteConfig(fmt.Sprintf(`{
		"mcp_server": {"exposed_tools": ["linger", "up__any"]},
		"commands": {"linger": {"argv": ["linger", %q], "capability": "reply", "timeout": "10m"}},
		"upstreams": {"up": {"command": "linger", "args": [%q], "timeout": "10m"}},
		"permission_rules": {"allow": ["linger"]},
	}`, command, upstream))
	client := s.Connect(host.Options{})
	client.Go("tool_call", host.ToolCall{Name: "linger"})
	client.Go("tool_call", host.ToolCall{Name: "up__any"})
	for _, child := range []string{command, upstream} {
		must(t, feed.Poll(func() bool {
			alive, _ := programs.Lingering(child) // not yet, if there is no file
			return alive
		}))
	}

	must(t, kill(client.Conn))

	must(t, errors.Join(awaitDeath(command), awaitDeath(upstream)))
}

func awaitDeath(child string) error {
	var err error
	if feed.Poll(func() (dead bool) {
		var alive bool
		alive, err = programs.Lingering(child)
		return !alive
	}) != nil {
		return fmt.Errorf("the child that holds %s outlived its server", child)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
