package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

// A chunk is one event, or a whole response.
type chunk struct {
	Object  string          `json:"object"`
	Error   json.RawMessage `json:"error"`
	Choices []choice        `json:"choices"`
	Usage   *usage          `json:"usage"`
}

type choice struct {
	Delta        *delta          `json:"delta"`
	Message      *delta          `json:"message"`
	FinishReason string          `json:"finish_reason"`
	Error        json.RawMessage `json:"error"`
}

type delta struct {
	Content          wire.Text       `json:"content"`
	Refusal          wire.Text       `json:"refusal"`
	ToolCalls        []callDelta     `json:"tool_calls"`
	ReasoningContent *wire.Text      `json:"reasoning_content"`
	Reasoning        wire.Text       `json:"reasoning"`
	ReasoningDetails []detail        `json:"reasoning_details"`
	ExtraContent     json.RawMessage `json:"extra_content"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`            // only this counts Gemini's thinking
	CacheHits  int `json:"prompt_cache_hit_tokens"` // DeepSeek's
	Details    struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func (u usage) counts() model.Usage {
	output := max(u.Completion, u.Total-u.Prompt)
	return model.Usage{
		Input:      u.Prompt,
		Cached:     cmp.Or(u.Details.Cached, u.CacheHits),
		CacheWrite: u.Details.CacheWrite,
		Output:     output,
		Reasoning:  cmp.Or(u.CompletionDetails.Reasoning, output-u.Completion),
	}
}

type decoder struct {
	draft     *wire.Draft
	calls     []*openCall
	reasoning reasoning
}

// NewDecoder implements [wire.API].
func (API) NewDecoder(draft *wire.Draft) wire.Decoder { return &decoder{draft: draft} }

func (d *decoder) Event(_ string, data []byte) error {
	if string(data) == wire.Done {
		return d.draft.Close()
	}
	c, err := d.parse(data)
	switch {
	case err != nil:
		return err
	case len(c.Choices) > 0:
		return d.addChoice(c.Choices[0])
	case c.Usage != nil && d.draft.Stage == wire.Finished:
		return d.draft.Close()
	}
	return nil
}

func (d *decoder) Whole(body []byte) error {
	c, err := d.parse(body)
	if err != nil {
		return err
	}
	if len(c.Choices) == 0 || c.Choices[0].Message == nil {
		return fault.Unreadable(body)
	}
	if err := d.addChoice(c.Choices[0]); err != nil {
		return err
	}
	return d.draft.Close()
}

// parse decodes a chunk. It records the chunk's usage, and returns the error
// that the chunk reports, if any.
func (d *decoder) parse(data []byte) (c chunk, err error) {
	if err := wire.Unmarshal(data, &c); err != nil {
		return c, err
	}
	if c.Usage != nil {
		d.draft.Usage = c.Usage.counts()
	}
	if wire.Present(c.Error) || c.Object == "error" {
		return c, fault.FromBody(data)
	}
	return c, nil
}

func (d *decoder) addChoice(c choice) error {
	if wire.Present(c.Error) {
		return fault.FromBody(c.Error)
	}
	content, whole := c.Delta, false
	// A whole message that follows deltas only repeats them, so it is ignored.
	if content == nil && d.draft.Text.Len() == 0 && len(d.calls) == 0 {
		content, whole = c.Message, true
	}
	if content != nil {
		d.draft.Text.WriteString(string(content.Content + content.Refusal))
		d.reasoning.add(content, whole)
		d.draft.OtherBytes = max(len(d.reasoning.content), len(d.reasoning.plain))
		for _, call := range content.ToolCalls {
			d.addCall(call, whole)
			if len(d.calls) > wire.MaxParts {
				return wire.TooManyParts()
			}
		}
		if len(d.reasoning.details) > wire.MaxParts {
			return wire.TooManyParts()
		}
	}
	d.finish(strings.ToLower(c.FinishReason))
	return nil
}

func (d *decoder) finish(reason string) {
	switch {
	case reason == "":
		return
	case fault.Mentions(reason, "content_filter", "refusal", "safety", "recitation", "prohibited"):
		d.draft.Failure = fault.Withheld(reason)
	case fault.Mentions(reason, "error", "abort", "insufficient_system_resource", "malformed_function_call"):
		d.draft.Failure = fault.Transient("the model stopped early (%s)", reason)
	case fault.Mentions(reason, "length", "max_tokens"):
		d.draft.Truncated = true
	}
	d.draft.Stage = wire.Finished
}
