package main

import (
	"os/exec"
	"path/filepath"
	"time"
)

// settle is how long a server rests before its memory counts as idle.
const settle = 250 * time.Millisecond

// launchers make commands for the four servers, anew each time.
type launchers struct{ ours, floor, memory, filesystem func() *exec.Cmd }

func (t *trial) launchers() launchers {
	const sessions = 10_000
	home, empty := t.home(setup{store: t.manySessions(sessions)}), t.TempDir()

	// Starting touches neither the store nor the upstreams, so prove them here.
	c := t.connect(home.Command("mcp-serve"))
	defer c.close()
	c.listSessions(sessions)
	for _, name := range []string{"a__hello", "b__hello", "c__hello"} {
		c.runtimeTool(name, `{}`)
	}
	return launchers{
		ours:       func() *exec.Cmd { return home.Command("mcp-serve") },
		floor:      t.floor,
		memory:     func() *exec.Cmd { return t.serverMemory(filepath.Join(empty, "memory.jsonl")) },
		filesystem: func() *exec.Cmd { return t.serverFilesystem(empty) },
	}
}

func start(t *trial) []line {
	l := t.launchers()
	startUp := func(launch func() *exec.Cmd) probe[time.Duration] {
		return func() time.Duration {
			c := t.connect(launch())
			c.close()
			return c.startUp
		}
	}
	s := interleave(t, plan{warmUp: 10, rounds: 200, batch: 1}, startUp(l.ours), startUp(l.floor))
	npm := interleave(t, plan{warmUp: 1, rounds: 5, batch: 1}, startUp(l.memory), startUp(l.filesystem))
	return []line{
		{"start to `initialize` reply, with 10,000 sessions and 3 upstreams configured", s[0], "the floor", s[1], atMost(1.5)},
		{"the same", s[0], "server-memory", npm[0], nil},
		{"the same", s[0], "server-filesystem", npm[1], nil},
	}
}

func idle(t *trial) []line {
	l := t.launchers()
	// Every host lists the tools, whether or not it goes on to use one.
	resting := func(launch func() *exec.Cmd, uses ...func(*client)) probe[mebibytes] {
		return func() mebibytes {
			c := t.connect(launch())
			defer c.close()
			id, _ := c.send("tools/list", `{}`)
			c.decode(c.await(id), &struct{}{})
			for _, use := range uses {
				use(c)
			}
			time.Sleep(settle)
			return t.rss(c.cmd.Process.Pid)
		}
	}
	s := interleave(t, plan{rounds: 5, batch: 1},
		resting(l.ours), resting(l.floor), resting(l.memory), resting(l.filesystem),
		resting(l.ours, func(c *client) { c.turn("", "Hello") }), resting(l.floor, func(c *client) { c.hello() }))
	return []line{
		{"idle memory (RSS)", s[0], "the floor", s[1], atMost(2)},
		{"the same", s[0], "server-memory", s[2], nil},
		{"the same", s[0], "server-filesystem", s[3], nil},
		{"the same, after one turn", s[4], "the floor, after one call", s[5], nil},
	}
}
