// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/wire"
)

// API is a [wire.API].
type API struct{}

type body struct {
	Model    string    `json:"model"`
	Stream   bool      `json:"stream"`
	Tools    []tool    `json:"tools,omitempty"`
	System   []*block  `json:"system,omitempty"`
	Messages []message `json:"messages"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	Cache       *cacheControl   `json:"cache_control,omitempty"`
}

type message struct {
	Role    model.Role `json:"role"`
	Content []any      `json:"content"` // each a *block, or thinking as it came
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"` // a string or a list of blocks
	IsError   bool            `json:"is_error,omitempty"`
	Source    *imageSource    `json:"source,omitempty"`
	Cache     *cacheControl   `json:"cache_control,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type cacheControl struct {
	Type string `json:"type"`
}

// Route implements [wire.API].
func (API) Route() wire.Route { return wire.Route{Path: "/messages"} }

// SetHeaders implements [wire.API].
func (API) SetHeaders(header http.Header, key string) {
	header.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

// Body implements [wire.API].
func (API) Body(req *wire.Request) any {
	setOptions(req)
	b := &body{Model: req.Model, Stream: !req.Quirks.Has(wire.NoStreaming)}
	for _, t := range req.Tools {
		b.Tools = append(b.Tools, tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema})
	}
	if req.System != "" {
		b.System = []*block{textBlock(req.System)}
	}
	var beforePrompt *block
	for _, m := range req.Messages {
		if m.Role == model.User {
			beforePrompt = b.lastBlock()
			b.add(model.User, Content(m.Text, m.Images)...)
			continue
		}
		for _, part := range m.Parts() {
			b.add(model.Assistant, assistantBlock(part))
		}
		for _, call := range m.Calls {
			b.add(model.User, resultBlock(call))
		}
	}
	if !req.Quirks.Has(wire.NoCacheControl) {
		b.markForCache(beforePrompt)
	}
	return b
}

// add appends blocks to the last message if that has the same role, since the
// roles must alternate. A prompt therefore joins the results before it.
func (b *body) add(role model.Role, content ...any) {
	if n := len(b.Messages); n == 0 || b.Messages[n-1].Role != role {
		b.Messages = append(b.Messages, message{Role: role})
	}
	last := &b.Messages[len(b.Messages)-1]
	last.Content = append(last.Content, content...)
}

func (b *body) lastBlock() *block {
	if len(b.Messages) == 0 {
		return nil
	}
	content := b.Messages[len(b.Messages)-1].Content
	last, _ := content[len(content)-1].(*block)
	return last
}

// markForCache marks three prefixes for the cache: what every session
// shares, what the turn began with, and the whole request.
func (b *body) markForCache(beforePrompt *block) {
	mark := &cacheControl{Type: "ephemeral"}
	if len(b.System) > 0 {
		b.System[0].Cache = mark
	} else if len(b.Tools) > 0 {
		b.Tools[len(b.Tools)-1].Cache = mark
	}
	for _, end := range []*block{beforePrompt, b.lastBlock()} {
		if end != nil {
			end.Cache = mark
		}
	}
}

func assistantBlock(part wire.Part) any {
	switch {
	case part.Reasoning != nil:
		return part.Reasoning
	case part.Call != nil:
		return &block{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: part.Call.Arguments}
	}
	return textBlock(part.Text)
}

func resultBlock(call model.Call) *block {
	result := &block{Type: "tool_result", ToolUseID: call.ID, Content: call.Result.Text, IsError: call.Result.Failed}
	if len(call.Result.Images) > 0 {
		result.Content = Content(call.Result.Text, call.Result.Images)
	}
	return result
}

func textBlock(text string) *block { return &block{Type: "text", Text: text} }

// Content returns the blocks for a text and the images that follow it.
func Content(text string, images []model.Image) []any {
	blocks := []any{textBlock(text)}
	for _, image := range images {
		blocks = append(blocks, &block{Type: "image", Source: &imageSource{Type: "base64", MediaType: image.MediaType, Data: image.Data}})
	}
	return blocks
}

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
