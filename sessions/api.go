// Package sessions keeps sessions, their messages and memory notes in SQLite.
package sessions

import (
	"context"
	"errors"
	"iter"
	"time"
)

var (
	ErrNotFound = errors.New("not found")
	ErrBusy     = errors.New("session busy")
)

type Store struct{}
type Fault struct{ err error }
type Turn struct{}

type Session struct {
	ID, Title, Agent, Source, Principal string
	CreatedAt, UpdatedAt                time.Time
}
type Hit struct{ SessionID, Title, MessageID, Snippet string }
type Note struct {
	ID, Text  string
	Tags      []string
	SpeakerID string
	Trusted   bool
	CreatedAt time.Time
}
type NoteFilter struct {
	TrustedOnly bool
	Limit       int
}

// MaxNote bounds a note's text and tags together, in bytes.
const MaxNote = 64 << 10

func (f *Fault) Error() string  { return f.err.Error() }
func (f *Fault) Public() string { return "" }

func New(stateDir string) *Store { return &Store{} }
func NewSessionID() string       { return "" }
func Title(prompt string) string { return "" }

func (s *Store) Close() error                                  { return nil }
func (s *Store) Check(ctx context.Context) error               { return errors.ErrUnsupported }
func (s *Store) Backup(ctx context.Context, file string) error { return errors.ErrUnsupported }
func (s *Store) CreateSession(ctx context.Context, session Session) error {
	return errors.ErrUnsupported
}
func (s *Store) Session(ctx context.Context, id string) (Session, error) {
	return Session{}, errors.ErrUnsupported
}
func (s *Store) Sessions(ctx context.Context, limit int) ([]Session, error) {
	return nil, errors.ErrUnsupported
}
func (s *Store) StartTurn(ctx context.Context, session Session, prompt Message) (*Turn, error) {
	return nil, errors.ErrUnsupported
}
func (s *Store) ContinueTurn(ctx context.Context, sessionID string, prompt Message) (*Turn, error) {
	return nil, errors.ErrUnsupported
}
func (t *Turn) Session() Session { return Session{} }
func (t *Turn) Append(ctx context.Context, m Message) (Message, error) {
	return Message{}, errors.ErrUnsupported
}
func (t *Turn) Close() {}
func (s *Store) Branch(ctx context.Context, sessionID string) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) { yield(Message{}, errors.ErrUnsupported) }
}
func (s *Store) LoadOutputs(ctx context.Context, m *Message) error { return errors.ErrUnsupported }
func (s *Store) Transcript(ctx context.Context, sessionID string) ([]Message, error) {
	return nil, errors.ErrUnsupported
}
func (s *Store) Rewind(ctx context.Context, sessionID, messageID string) error {
	return errors.ErrUnsupported
}
func (s *Store) DeleteSession(ctx context.Context, id string) error { return errors.ErrUnsupported }
func (s *Store) SearchSessions(ctx context.Context, query string, limit int) ([]Hit, error) {
	return nil, errors.ErrUnsupported
}
func (s *Store) AddNote(ctx context.Context, note Note) (Note, error) {
	return Note{}, errors.ErrUnsupported
}
func (s *Store) Note(ctx context.Context, id string) (Note, error) {
	return Note{}, errors.ErrUnsupported
}
func (s *Store) Notes(ctx context.Context, filter NoteFilter) ([]Note, error) {
	return nil, errors.ErrUnsupported
}
func (s *Store) SearchNotes(ctx context.Context, query string, filter NoteFilter) ([]Note, error) {
	return nil, errors.ErrUnsupported
}
func (s *Store) PromoteNote(ctx context.Context, id string) error { return errors.ErrUnsupported }
func (s *Store) ForgetNote(ctx context.Context, id string) error  { return errors.ErrUnsupported }
