package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"openprogram.internal/sessions"
)

const (
	fewNotes, manyNotes = 10_000, 100_000
	// Four notes in five hold these words. They are side by side because
	// server-memory matches a query only as a substring.
	commonWords = "project release"
)

// rareWord is in note i alone.
func rareWord(i int) string { return fmt.Sprintf("ticket%06d", i) }

func note(i int) string {
	text := prose(i, 8+i%9) + " " + rareWord(i)
	if i%5 == 0 {
		return text
	}
	return commonWords + " " + text
}

// A searcher returns the texts of the notes that a server finds.
type searcher func(query string) ([]string, time.Duration)

func (t *trial) ourNotes(n int) searcher {
	c := t.ours(setup{store: t.seeded("notes", n, func(store *sessions.Store, i int) error {
		_, err := store.AddNote(t.ctx, sessions.Note{Text: note(i), SpeakerID: "mcp/0123456789abcdef"})
		return err
	})})
	return func(query string) (found []string, _ time.Duration) {
		text, took := c.runtimeTool("memory_search", `{"query":"`+query+`"}`)
		for _, hit := range parse[[]struct{ Text string }](c, text) {
			found = append(found, hit.Text)
		}
		return found, took
	}
}

// peerNotes gives server-memory the same notes, as one entity each.
func (t *trial) peerNotes(n int) searcher {
	var graph []byte
	for i := range n {
		graph = fmt.Appendf(graph, `{"type":"entity","name":"%d","entityType":"note","observations":[%s]}`+"\n", i, quote(note(i)))
	}
	file := filepath.Join(t.TempDir(), "memory.jsonl")
	t.must(os.WriteFile(file, graph, 0o600))
	c := t.connect(t.serverMemory(file))
	return func(query string) (found []string, _ time.Duration) {
		text, took := c.call("search_nodes", `{"query":"`+query+`"}`)
		type entity struct{ Observations []string }
		for _, hit := range parse[struct{ Entities []entity }](c, text).Entities {
			found = append(found, hit.Observations...)
		}
		return found, took
	}
}

// rare asks for a different note each time, in the same order for any server.
func (search searcher) rare(t *trial) probe[time.Duration] {
	i := 0
	return func() time.Duration {
		i = (i + 7919) % fewNotes
		found, took := search(rareWord(i))
		if !slices.Equal(found, []string{note(i)}) {
			t.Fatalf("%s found %.200q, want only %q", rareWord(i), found, note(i))
		}
		return took
	}
}

func (search searcher) common(t *trial, want int) probe[time.Duration] {
	return func() time.Duration {
		found, took := search(commonWords)
		right := slices.DeleteFunc(slices.Clone(found), func(text string) bool { return !strings.Contains(text, commonWords) })
		if len(found) != want || len(right) != want {
			t.Fatalf("%q found %d notes, of which %d hold it; want %d", commonWords, len(found), len(right), want)
		}
		return took
	}
}

func searchRare(t *trial) []line {
	s := interleave(t, plan{warmUp: 30, rounds: 10, batch: 20}, t.ourNotes(fewNotes).rare(t), t.peerNotes(fewNotes).rare(t))
	return []line{{"`memory_search`, a rare word, 10,000 notes", s[0], "server-memory", s[1], fasterBy(40)}}
}

// server-memory returns every match, and we the best eight. So that the size
// of its reply does not decide the row, we must also beat its quickest query.
func searchCommon(t *trial) []line {
	ours, peer := t.ourNotes(manyNotes), t.peerNotes(fewNotes)
	s := interleave(t, plan{warmUp: 10, rounds: 10, batch: 5}, ours.common(t, 8), peer.common(t, fewNotes*4/5), peer.rare(t))
	return []line{
		{"`memory_search`, 100,000 notes, words that most notes contain", s[0], "server-memory at 10,000, the same words", s[1], faster},
		{"the same", s[0], "server-memory at 10,000, a rare word", s[2], faster},
	}
}
