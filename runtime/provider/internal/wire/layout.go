package wire

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"openprogram.internal/runtime/model"
)

// A Layout is the replay of an API that mixes reasoning with text and calls,
// and wants them back in the same order. The text and the calls are in the
// message, so it only marks their places.
type Layout []Slot

// A Slot is reasoning, a call, or else text.
type Slot struct {
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
	Call      bool            `json:"call,omitempty"`
	TextBytes int             `json:"text_bytes,omitempty"`
	Phase     string          `json:"phase,omitempty"` // the API's label for the text
}

// Replay returns the layout, or nil if the message says it all.
func (l Layout) Replay() any {
	if !slices.ContainsFunc(l, func(s Slot) bool { return s.Reasoning != nil || s.Phase != "" }) {
		return nil
	}
	return l
}

// A Part is a filled [Slot].
type Part struct {
	Reasoning   json.RawMessage
	Call        *model.Call
	Text, Phase string
}

// AppendParts appends an assistant message's parts, in the order of its
// layout if it has one. No text is blank, and reasoning never comes last.
func (m Message) AppendParts(parts []Part) []Part {
	var layout Layout
	if m.Replay != nil && json.Unmarshal(m.Replay, &layout) != nil {
		layout = nil
	}
	text, calls := m.Text, m.Calls
	// Text that has been edited since goes whole into its first slot.
	unedited := layout.divides(text)
	addText := func(size int, phase string) {
		if !Blank(text[:size]) {
			parts = append(parts, Part{Text: text[:size], Phase: phase})
		}
		text = text[size:]
	}
	for _, slot := range layout {
		switch {
		case slot.Reasoning != nil:
			parts = append(parts, Part{Reasoning: slot.Reasoning})
		case slot.Call && len(calls) > 0:
			parts, calls = append(parts, Part{Call: &calls[0]}), calls[1:]
		case unedited:
			addText(slot.TextBytes, slot.Phase)
		default:
			addText(len(text), slot.Phase)
		}
	}
	addText(len(text), "")
	for i := range calls {
		parts = append(parts, Part{Call: &calls[i]})
	}
	for len(parts) > 0 && parts[len(parts)-1].Reasoning != nil {
		parts = parts[:len(parts)-1]
	}
	return parts
}

func (l Layout) divides(text string) bool {
	for _, slot := range l {
		if slot.TextBytes < 0 || slot.TextBytes > len(text) {
			return false
		}
		if text = text[slot.TextBytes:]; text != "" && !utf8.RuneStart(text[0]) {
			return false
		}
	}
	return text == ""
}
