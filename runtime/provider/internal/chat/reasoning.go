package chat

import (
	"bytes"
	"encoding/json"
	"slices"

	"openprogram.internal/runtime/provider/internal/wire"
)

// thoughts are the fields in which servers want a message's reasoning back.
type thoughts struct {
	ReasoningContent *string         `json:"reasoning_content,omitempty"` // DeepSeek, llama.cpp
	Reasoning        string          `json:"reasoning,omitempty"`         // Ollama, vLLM
	ReasoningDetails []fields        `json:"reasoning_details,omitempty"` // OpenRouter
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`     // Gemini
}

type replay struct {
	thoughts
	// CallExtras has the extra_content of each call, if any call has one.
	CallExtras []json.RawMessage `json:"call_extras,omitempty"`
}

// fields is an object that must go back with even its unknown fields.
type fields map[string]json.RawMessage

// reasoning collects a response's thoughts.
type reasoning struct {
	content, plain []byte
	hasContent     bool // DeepSeek wants even an empty one back
	details        []fields
	extra          json.RawMessage
}

func (r *reasoning) add(d *delta, whole bool) {
	if d.ReasoningContent != nil {
		r.content, r.hasContent = append(r.content, *d.ReasoningContent...), true
	}
	r.plain = append(r.plain, d.Reasoning...)
	if wire.Present(d.ExtraContent) {
		r.extra = d.ExtraContent
	}
	for _, detail := range d.ReasoningDetails {
		if n := len(r.details); n > 0 && !whole && r.details[n-1].continuedBy(detail) {
			r.details[n-1].extend(detail)
		} else if len(detail) > 0 {
			r.details = append(r.details, detail)
		}
	}
}

// continuedBy reports whether next is more of the same block. A signature ends
// one, and encrypted blocks always come whole.
func (f fields) continuedBy(next fields) bool {
	kind := string(f["type"])
	return (kind == `"reasoning.text"` || kind == `"reasoning.summary"`) && !wire.Present(f["signature"]) &&
		bytes.Equal(f["type"], next["type"]) && bytes.Equal(f["index"], next["index"])
}

func (f fields) extend(next fields) {
	for name, value := range next {
		switch old := f[name]; {
		case (name == "text" || name == "summary") && isString(old) && isString(value):
			f[name] = append(old[:len(old)-1], value[1:]...)
		case !wire.Present(old):
			f[name] = value
		}
	}
}

func isString(value json.RawMessage) bool { return len(value) > 0 && value[0] == '"' }

func (d *decoder) Replay() any {
	r := replay{thoughts: thoughts{ReasoningDetails: d.reasoning.details, ExtraContent: d.reasoning.extra}}
	if d.reasoning.hasContent {
		r.ReasoningContent = new(string(d.reasoning.content))
	}
	if r.ReasoningDetails == nil { // which would say the same, signed
		r.Reasoning = string(d.reasoning.plain)
	}
	if slices.ContainsFunc(d.calls, func(c *openCall) bool { return c.extra != nil }) {
		for _, call := range d.calls {
			r.CallExtras = append(r.CallExtras, call.extra)
		}
	}
	if r.ReasoningContent == nil && r.Reasoning == "" && r.ReasoningDetails == nil && r.ExtraContent == nil && r.CallExtras == nil {
		return nil
	}
	return r
}
