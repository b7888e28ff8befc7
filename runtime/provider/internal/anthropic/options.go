package anthropic

import (
	"cmp"
	"encoding/json"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/wire"
)

// The API has no default for max_tokens. Thinking counts towards it, so ours
// starts high, and comes down for a server that refuses it.
const (
	defaultMaxTokens = 64_000
	mediumMaxTokens  = 16_384
	smallMaxTokens   = 4096
)

// smallestBudget is the fewest tokens of thinking that the API takes.
const smallestBudget = 1024

type thinking struct {
	Type   string `json:"type"`
	Budget int    `json:"budget_tokens,omitempty"`
}

func setOptions(req *wire.Request) {
	var owners thinking
	_ = json.Unmarshal(req.Options["thinking"], &owners) // without one, there is no budget
	if req.Quirks.Has(wire.NoThinking) {
		owners = thinking{}
	}
	req.Options.Default("max_tokens", maxTokens(req, owners.Budget))
	if req.NoCalls {
		req.Options.Default("tool_choice", json.RawMessage(`{"type":"none"}`))
	}
	if req.Effort != "" {
		setEffort(req)
	}
	if req.Quirks.Has(wire.NoThinking) {
		delete(req.Options, "thinking")
	}
}

// maxTokens returns the owner's limit, or else a default. The default is kept
// within the context, since some servers refuse a request whose input and
// max_tokens together exceed it.
func maxTokens(req *wire.Request, budget int) int {
	ceiling := cmp.Or(req.Limits.Output.Tokens, defaultMaxTokens)
	answer := max(ceiling-budget, smallMaxTokens)
	switch {
	case req.Quirks.Has(wire.SmallOutput):
		answer = smallMaxTokens
	case req.Quirks.Has(wire.MediumOutput):
		answer = min(answer, mediumMaxTokens)
	}
	for _, room := range []int{ceiling, req.Limits.Context.Tokens / 2, req.ReplyRoom - budget} {
		if room > 0 {
			answer = min(answer, room)
		}
	}
	return cmp.Or(req.MaxOutputTokens, budget+answer)
}

// setEffort asks for adaptive thinking. A model that lacks it gets a budget,
// which leaves at least half of max_tokens for the answer.
func setEffort(req *wire.Request) {
	if !req.Quirks.Has(wire.ThinkingBudget) {
		req.Options.Default("thinking", thinking{Type: "adaptive"})
		req.Options.DefaultWithin("output_config", "effort", req.Effort)
		return
	}
	var limit int
	_ = json.Unmarshal(req.Options["max_tokens"], &limit) // the owner may have removed it
	if budget := min(budgetFor(req.Effort), limit/2); budget >= smallestBudget {
		req.Options.Default("thinking", thinking{Type: "enabled", Budget: budget})
	}
}

func budgetFor(effort model.Effort) int {
	switch effort {
	case model.Low:
		return 2048
	case model.Medium:
		return 8192
	default:
		return 32_000
	}
}
