package ledger

import (
	"context"
	"errors"
	"math"
	"time"

	"openprogram.internal/runtime/model"
	"openprogram.internal/sessions"
)

// A Meter checks the budget before each attempt at a request, and records the
// attempt afterwards. It serves one turn, one request at a time.
//
// The record of a reply is held back, so that it can share the commit of the
// turn's answer. Call [Meter.Save] before any slow work, and [Meter.Close] at the end.
type Meter struct {
	ledger  *Ledger
	client  model.Client
	account Account

	total sessions.Total // It counts only requests and tokens.
	held  []sessions.Request
	open  bool // The ledger has requests of this turn, and awaits its end.
}

// An Account says whose requests a [Meter] holds.
type Account struct {
	Project, Agent, Model string
	// SessionID and PromptID name the turn. They are empty if there is none.
	SessionID, PromptID string
	// Pricer may be nil.
	Pricer Pricer
}

// A Pricer knows what a model charges. It is asked only once a request has
// ended, so it may be slow the first time.
type Pricer interface {
	// Price returns nil if the price is unknown.
	Price() *model.Price
}

// Complete has the client answer req. Besides the client's errors, it returns
// an [*ExceededError], or the store's error if the budget cannot be checked.
func (m *Meter) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	req.Meter = m
	return m.client.Complete(ctx, req)
}

// Admit implements [model.Meter].
func (m *Meter) Admit(ctx context.Context) error {
	m.Save(ctx)
	return m.ledger.admit(ctx, m.startsTurn())
}

// Record implements [model.Meter].
func (m *Meter) Record(ctx context.Context, attempt model.Attempt) {
	usage, a := plausible(attempt.Usage), m.account
	r := sessions.Request{
		Time: time.Now(), Host: m.ledger.Host, Project: a.Project, Session: a.SessionID, Agent: a.Agent, Model: a.Model,
		Outcome: string(attempt.Outcome), StartsTurn: m.startsTurn(), Tokens: sessions.Tokens(usage), Estimated: attempt.Estimated,
	}
	if a.Pricer != nil {
		if price := a.Pricer.Price(); price != nil {
			r.Cost, r.Priced = sessions.Money(math.Round(price.Cost(usage)*float64(sessions.Dollar))), true
		}
	}
	m.held = append(m.held, r)
	m.total.Add(sessions.Total{Requests: 1, Usage: sessions.Usage{Input: r.Input, Cached: r.Cached, Output: r.Output}})
	switch attempt.Outcome {
	case model.Unsent, model.Refused, model.Failed:
		m.Save(ctx) // A long wait for a retry may follow.
	}
}

// plausible keeps a server's wild counts from overflowing or lowering the sums.
func plausible(u model.Usage) model.Usage {
	for _, count := range []*int{&u.Input, &u.Cached, &u.CacheWrite, &u.Output, &u.Reasoning} {
		*count = min(max(*count, 0), math.MaxInt32)
	}
	return u
}

func (m *Meter) startsTurn() bool { return m.total.Requests == 0 && m.account.PromptID != "" }

// Usage sums every attempt so far.
func (m *Meter) Usage() sessions.Usage { return m.total.Usage }

// Save records what is held back.
func (m *Meter) Save(ctx context.Context) {
	if len(m.held) > 0 {
		m.ledger.write(ctx, m.batch(false))
		m.held, m.open = nil, true
	}
}

// Close records the end of the turn. Call it while the turn still has its
// session. Further calls do nothing.
func (m *Meter) Close(ctx context.Context) {
	if len(m.held) > 0 || m.open {
		m.ledger.write(ctx, m.batch(true))
		m.held, m.open = nil, false
	}
}

// CloseWith stores the turn's answer and closes the meter, in one commit. If the
// ledger cannot be written, it stores the answer alone. While another process
// keeps the database locked, it goes on trying until the deadline. For confirm,
// see [sessions.Turn.AppendAndRecord].
func (m *Meter) CloseWith(ctx context.Context, turn *sessions.Turn, answer sessions.Message, deadline time.Time, confirm func() error) (sessions.Message, error) {
	for {
		stored, err := turn.AppendAndRecord(ctx, answer, m.batch(true), confirm)
		fault, isFault := errors.AsType[*sessions.Fault](err)
		switch {
		case err == nil:
			m.held, m.open = nil, false
			return stored, nil
		case isFault && fault.Public() != sessions.Locked:
			return turn.AppendAndRecord(ctx, answer, sessions.Batch{}, confirm)
		case !isFault || time.Now().After(deadline):
			return stored, err
		}
	}
}

func (m *Meter) batch(last bool) sessions.Batch {
	if last && !m.open {
		return sessions.Batch{Requests: m.held}
	}
	return sessions.Batch{Requests: m.held, PromptID: m.account.PromptID, Last: last}
}
