package wire

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"openprogram.internal/runtime/model"
)

// An Origin names the model that wrote a replay. No other model is sent it.
type Origin struct {
	Provider string `json:"provider"`
	API      string `json:"api"`
	Model    string `json:"model"`
}

// A storedReplay is the JSON in a [model.Reply.Replay]. Sessions store it, so
// fields may be added but not changed.
type storedReplay struct {
	Origin
	// Restart marks a reply to a request that was sent without replays, which
	// the provider had refused. Earlier replays are never sent again.
	Restart bool            `json:"restart,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// ownReplay decodes a stored replay, and reports whether it came from o.
func (o Origin) ownReplay(replay json.RawMessage) (stored storedReplay, ok bool) {
	ok = json.Unmarshal(replay, &stored) == nil && stored.Origin == o
	return stored, ok
}

// Join makes one reply of a paused one, which has no calls, and the rest. Only
// an API whose replay is a [Layout] may pause.
func (o Origin) Join(paused, rest model.Reply) model.Reply {
	if paused.Text == "" {
		return rest
	}
	joined := storedReplay{Origin: o}
	var layout Layout
	for _, part := range []model.Reply{paused, rest} {
		stored, _ := o.ownReplay(part.Replay)
		var slots Layout
		if json.Unmarshal(stored.Data, &slots) != nil {
			slots = Layout{{TextBytes: len(part.Text)}}
		}
		layout = append(layout, slots...)
		joined.Restart = joined.Restart || stored.Restart
	}
	joined.Data = marshal(layout)
	rest.Text, rest.Replay = paused.Text+rest.Text, marshal(joined)
	return rest
}

// A Layout records the order of a reply's reasoning, text and calls, for an API
// that wants them back in the same order. It holds the reasoning. The text and
// the calls are stored in the message, so it only marks their places.
type Layout []Slot

// A Slot is one place in a [Layout]: reasoning, a call, or otherwise text.
type Slot struct {
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
	Call      bool            `json:"call,omitempty"`
	TextBytes int             `json:"text_bytes,omitempty"`
	Phase     string          `json:"phase,omitempty"` // the API's label for the text
}

// Replay returns the layout, or nil if it holds nothing that the message lacks.
func (l Layout) Replay() any {
	if !slices.ContainsFunc(l, func(s Slot) bool { return s.Reasoning != nil || s.Phase != "" }) {
		return nil
	}
	return l
}

// A Part is a [Slot] with its text or its call filled in.
type Part struct {
	Reasoning   json.RawMessage
	Call        *model.Call
	Text, Phase string
}

// Parts returns an assistant message's parts, in the order of its layout if it
// has one. No text is blank, and reasoning never comes last.
func (m Message) Parts() (parts []Part) {
	var layout Layout
	if json.Unmarshal(m.Replay, &layout) != nil {
		layout = nil
	}
	text, calls := m.Text, m.Calls
	// Text that has been edited since goes whole into its first slot.
	unedited := layout.matches(text)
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
			parts = append(parts, Part{Call: &calls[0]})
			calls = calls[1:]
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

// matches reports whether the slots cover text exactly, without splitting a
// character.
func (l Layout) matches(text string) bool {
	for _, slot := range l {
		if slot.TextBytes < 0 || slot.TextBytes > len(text) {
			return false
		}
		text = text[slot.TextBytes:]
		if text != "" && !utf8.RuneStart(text[0]) {
			return false
		}
	}
	return text == ""
}
