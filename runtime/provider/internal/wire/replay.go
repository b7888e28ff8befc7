package wire

import (
	"encoding/json"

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
