package anthropic

import (
	"cmp"
	"encoding/json"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

type event struct {
	Type    string          `json:"type"`
	Error   json.RawMessage `json:"error"`
	Index   *int            `json:"index"`
	Block   json.RawMessage `json:"content_block"`
	Delta   content         `json:"delta"`
	Usage   usage           `json:"usage"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`
}

type response struct {
	Error      json.RawMessage   `json:"error"`
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Usage      usage             `json:"usage"`
}

// content is a block or a delta.
type content struct {
	Type        string         `json:"type"`
	Text        string         `json:"text"`
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Input       wire.Arguments `json:"input"`
	PartialJSON wire.Arguments `json:"partial_json"`
	Thinking    string         `json:"thinking"`
	Signature   string         `json:"signature"`
	StopReason  string         `json:"stop_reason"`
}

type usage struct {
	Uncached   int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

type decoder struct {
	draft  *wire.Draft
	blocks []*openBlock
	usage  usage
}

// NewDecoder implements [wire.API].
func (API) NewDecoder(draft *wire.Draft) wire.Decoder { return &decoder{draft: draft} }

func (d *decoder) Event(name string, data []byte) error {
	if string(data) == wire.Done {
		return nil
	}
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return fault.FromBody(data)
	}
	switch cmp.Or(e.Type, name) {
	case "message_start":
		if len(d.blocks) > 0 {
			return fault.Transient("the response started again")
		}
		d.recordUsage(e.Message.Usage)
	case "content_block_start":
		return d.startBlock(e.Index, e.Block)
	case "content_block_delta":
		return d.extendBlock(e.Index, e.Delta)
	case "message_delta":
		d.recordUsage(e.Usage)
		d.finish(e.Delta.StopReason)
	case "message_stop":
		return d.draft.Close()
	}
	return nil
}

func (d *decoder) Whole(body []byte) error {
	var r response
	if err := wire.Unmarshal(body, &r); err != nil {
		return err
	}
	if wire.Present(r.Error) {
		return fault.FromBody(body)
	}
	if r.Content == nil && r.StopReason == "" {
		return fault.Unreadable(body)
	}
	for _, b := range r.Content {
		if err := d.startBlock(nil, b); err != nil {
			return err
		}
	}
	d.recordUsage(r.Usage)
	d.finish(r.StopReason)
	return d.draft.Close()
}

// recordUsage records running totals. A later event may have only some of them.
func (d *decoder) recordUsage(u usage) {
	d.usage = usage{
		Uncached:   cmp.Or(u.Uncached, d.usage.Uncached),
		CacheWrite: cmp.Or(u.CacheWrite, d.usage.CacheWrite),
		CacheRead:  cmp.Or(u.CacheRead, d.usage.CacheRead),
		Output:     cmp.Or(u.Output, d.usage.Output),
		Details:    cmp.Or(u.Details, d.usage.Details),
	}
	u = d.usage
	d.draft.Usage = model.Usage{
		Input:      u.Uncached + u.CacheWrite + u.CacheRead,
		Cached:     u.CacheRead,
		CacheWrite: u.CacheWrite,
		Output:     u.Output,
		Reasoning:  u.Details.Thinking,
	}
}

func (d *decoder) finish(reason string) {
	switch reason {
	case "":
		return
	case "refusal":
		d.draft.Failure = fault.Withheld(reason)
	case "max_tokens", "model_context_window_exceeded":
		d.draft.Truncated = true
	case "pause_turn":
		d.draft.Paused = true
	}
	d.draft.Stage = wire.Finished
}
