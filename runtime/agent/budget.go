package agent

import (
	"cmp"
	"sync"
)

const (
	// Without context_tokens, start large: an overflow teaches the real size.
	defaultContextTokens = 128_000
	defaultOutputTokens  = 8192
)

// contextSizes remembers the size at which each agent's requests last worked.
type contextSizes struct {
	mu     sync.Mutex
	tokens map[string]int
}

func (s *contextSizes) of(a Agent) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.tokens[a.ID], a.ContextTokens, defaultContextTokens)
}

func (s *contextSizes) remember(a Agent, tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens == nil {
		s.tokens = make(map[string]int)
	}
	s.tokens[a.ID] = tokens
}

// outputReserve is the part of a context that is kept free for the reply.
func outputReserve(a Agent, tokens int) int {
	if a.MaxOutputTokens > 0 {
		return min(a.MaxOutputTokens, tokens*3/4)
	}
	return min(defaultOutputTokens, tokens/4)
}

// afterOverflow guesses the context's size, in our estimated tokens, from a
// request of that many which did not fit. limit and requested are the
// provider's own counts, or zero.
func afterOverflow(sent, limit, requested int) int {
	if limit > 0 && requested > limit {
		return int(float64(sent) * float64(limit) / float64(requested))
	}
	return sent * 2 / 3
}
