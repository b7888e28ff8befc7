package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"openprogram.internal/sessions"
)

const database = "state.db"

// seeded returns a database that n calls of add have filled, once a run.
func (t *trial) seeded(kind string, n int, add func(store *sessions.Store, i int) error) string {
	file := filepath.Join(t.work, fmt.Sprintf("%d-%s.db", n, kind))
	if _, err := os.Stat(file); err == nil {
		return file
	}
	// The store syncs every commit, which is free in memory.
	dir, err := os.MkdirTemp("/dev/shm", "mcp-serve-bench")
	if err != nil {
		dir = t.TempDir()
	}
	defer os.RemoveAll(dir)
	store := sessions.New(dir)
	defer store.Close()
	for i := range n {
		t.must(add(store, i))
	}
	t.must(store.Close())
	t.copyFile(filepath.Join(dir, database), file)
	return file
}

// copyFile syncs the copy, so that no write-back runs during a measurement.
func (t *trial) copyFile(from, to string) {
	source, err := os.Open(from)
	t.must(err)
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	t.must(err)
	defer target.Close()
	_, err = io.Copy(target, source)
	t.must(err)
	t.must(target.Sync())
}

// manySessions have a prompt each, and are titled by their number.
func (t *trial) manySessions(n int) string {
	return t.seeded("sessions", n, func(store *sessions.Store, i int) error {
		turn, err := store.StartTurn(t.ctx, session(sessions.NewSessionID()), message(sessions.Prompt, title(i)))
		if err == nil {
			turn.Close()
		}
		return err
	})
}

func title(i int) string { return fmt.Sprintf("Question %06d", i) }

// onlySession is the id of the session that [trial.oneSession] makes.
const onlySession = "mcp_00000000000000000000000000000001"

// oneSession holds that many prompts and answers in all.
func (t *trial) oneSession(messages int) string {
	return t.seeded("turns", messages/2, func(store *sessions.Store, i int) error {
		if i == 0 {
			t.must(store.CreateSession(t.ctx, session(onlySession)))
		}
		turn, err := store.ContinueTurn(t.ctx, onlySession, message(sessions.Prompt, paragraph(2*i)))
		if err != nil {
			return err
		}
		defer turn.Close()
		_, err = turn.Append(t.ctx, message(sessions.Answer, paragraph(2*i+1)))
		return err
	})
}

func session(id string) sessions.Session {
	return sessions.Session{ID: id, Agent: "main", Source: "mcp"}
}

func message(kind sessions.Kind, text string) sessions.Message {
	return sessions.Message{Kind: kind, Text: text}
}

// paragraph is about 700 bytes.
func paragraph(i int) string { return prose(i, 100) }

// prose is made-up words, the same for the same seed. As in real text, a few
// of them are frequent and most are not.
func prose(seed, words int) string {
	const consonants, vowels = "bdfgklmnprstvz", "aiou"
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, uint64(seed))), 1.1, 10, 20_000)
	var text strings.Builder
	for range words {
		rank := int(ranks.Uint64())
		for range 3 {
			text.WriteByte(consonants[rank%len(consonants)])
			rank /= len(consonants)
			text.WriteByte(vowels[rank%len(vowels)])
			rank /= len(vowels)
		}
		text.WriteByte(' ')
	}
	return strings.TrimSpace(text.String())
}
