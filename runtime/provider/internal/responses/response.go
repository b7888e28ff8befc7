package responses

import (
	"cmp"
	"encoding/json"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
	"openprogram.internal/runtime/provider/internal/wire"
)

type event struct {
	Type      string          `json:"type"`
	Error     json.RawMessage `json:"error"`
	Index     *int            `json:"output_index"`
	ItemID    string          `json:"item_id"`
	Item      json.RawMessage `json:"item"`
	Delta     wire.Text       `json:"delta"`
	Arguments wire.Arguments  `json:"arguments"`
	Response  response        `json:"response"`
}

type response struct {
	Status     string            `json:"status"`
	Error      json.RawMessage   `json:"error"`
	Output     []json.RawMessage `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage usage `json:"usage"`
}

type usage struct {
	Input        int `json:"input_tokens"`
	Output       int `json:"output_tokens"`
	InputDetails struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

func (u usage) counts() model.Usage {
	return model.Usage{
		Input:      u.Input,
		Cached:     u.InputDetails.Cached,
		CacheWrite: u.InputDetails.CacheWrite,
		Output:     u.Output,
		Reasoning:  u.OutputDetails.Reasoning,
	}
}

// A decoder collects a response's items. A stream says everything three times:
// in deltas, as each item is done, and in the final response. Servers leave out
// any of them, so the decoder goes by the latest that it has. Until the end,
// the draft's text is only the deltas.
type decoder struct {
	draft  *wire.Draft
	items  []*item
	layout wire.Layout
}

// NewDecoder implements [wire.API].
func (API) NewDecoder(draft *wire.Draft) wire.Decoder { return &decoder{draft: draft} }

func (d *decoder) Event(name string, data []byte) error {
	if string(data) == wire.Done {
		return fault.Transient("the response ended before the model had finished")
	}
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return fault.FromBody(data)
	}
	switch cmp.Or(e.Type, name) {
	case "response.output_text.delta", "response.refusal.delta":
		d.draft.Text.WriteString(string(e.Delta))
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		d.draft.OtherBytes += len(e.Delta)
	case "response.output_item.added":
		return d.addItem(e.Index, e.Item, false)
	case "response.output_item.done":
		return d.addItem(e.Index, e.Item, true)
	case "response.function_call_arguments.delta":
		if call := d.findItem(callItem, e.ItemID, e.Index); call != nil {
			call.streamed = append(call.streamed, wire.Arguments(e.Delta))
			d.draft.OtherBytes += len(e.Delta)
		}
	case "response.function_call_arguments.done":
		if call := d.findItem(callItem, e.ItemID, e.Index); call != nil {
			call.Arguments = e.Arguments
		}
	case "response.completed", "response.done":
		return d.finish(e.Response, "completed")
	case "response.incomplete":
		return d.finish(e.Response, "incomplete")
	case "response.failed":
		return d.finish(e.Response, "failed")
	}
	return nil
}

func (d *decoder) Whole(body []byte) error {
	var r response
	if err := wire.Unmarshal(body, &r); err != nil {
		return err
	}
	if r.Status == "" && len(r.Output) == 0 && !wire.Present(r.Error) {
		return fault.Unreadable(body)
	}
	return d.finish(r, "completed")
}

func (d *decoder) Replay() any { return d.layout.Replay() }

func (d *decoder) finish(r response, impliedStatus string) error {
	d.draft.Usage, d.draft.Stage = r.Usage.counts(), wire.Closed
	if wire.Present(r.Error) {
		return fault.FromBody(r.Error)
	}
	status := cmp.Or(r.Status, impliedStatus)
	if status != "completed" && status != "incomplete" {
		return fault.Transient("the response ended as %s", status)
	}
	// The final output replaces the streamed items, unless it leaves some out.
	if len(r.Output) >= len(d.items) {
		streamed := d.items
		d.items = nil
		for i, raw := range r.Output {
			if err := d.addItem(&i, raw, false); err != nil {
				return err
			}
			d.items[i].done = true
			if i < len(streamed) {
				d.items[i].fillFrom(streamed[i])
			}
		}
	}
	d.assemble()
	if r.Incomplete.Reason == "content_filter" {
		return fault.Withheld(r.Incomplete.Reason)
	}
	d.draft.Truncated = status == "incomplete"
	return nil
}
