package reliability

import (
	"encoding/json"
	"fmt"

	"openprogram.internal/testscripts/internal/host"
)

// A refusal is the text of a result whose error bit is set.
type refusal string

const busy refusal = `{"error":"session busy"}`

func (r refusal) Error() string { return string(r) }

// textOf turns an error result into a [refusal].
func textOf(result host.Result, err error) (string, error) {
	if err == nil && result.IsError {
		return "", refusal(result.Text)
	}
	return result.Text, err
}

func decode[T any](result host.Result, err error) (value T, _ error) {
	text, err := textOf(result, err)
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

// arguments are those of every runtime tool that these tests call.
type arguments struct {
	ID        string `json:"id,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	Text      string `json:"text,omitempty"`
	Query     string `json:"query,omitempty"`
	Pattern   string `json:"pattern,omitempty"`
	Path      string `json:"path,omitempty"`
	File      string `json:"file,omitempty"`
	Limit     int    `json:"limit,omitempty"`
}

// addNote enters the note in the ledger if the server acknowledges it.
func (s *site) addNote(client *host.Client, text string) error {
	added, err := decode[note](client.RuntimeTool("memory_add", arguments{Text: text}))
	if err != nil {
		return fmt.Errorf("add the note %.40q: %w", text, err)
	}
	s.ledger.notes.Add(note{ID: added.ID, Text: text})
	return nil
}

// ask runs a turn with a model that obeys, in a new session if session is
// empty. It enters the answer in the ledger, and returns its session.
func (s *site) ask(client *host.Client, session, prompt string) (string, error) {
	answer, err := decode[host.Answer](client.Call("prompt_send", host.Prompt{Prompt: prompt, SessionID: session}))
	if err == nil {
		err = s.accept(session, prompt, answer)
	}
	if err != nil {
		return session, fmt.Errorf("send the prompt %.40q: %w", prompt, err)
	}
	return answer.SessionID, nil
}

func (s *site) accept(session, prompt string, answer host.Answer) error {
	if answer.Failed || answer.Text != answerTo(prompt) || session != "" && answer.SessionID != session {
		return refusal(fmt.Sprintf("the answer is not this prompt's: %+v", answer))
	}
	s.ledger.turns.Add(turn{prompt, answer})
	return nil
}

// populate has a server acknowledge a little of everything.
func (s *site) populate(client *host.Client, label string) (session string) {
	s.t.Helper()
	must(s.t, s.addNote(client, label))
	session, err := s.ask(client, "", "note "+label)
	must(s.t, err)
	return session
}
