package wire

import "encoding/json"

// An Origin is the one model to which a replay may go back.
type Origin struct {
	Provider string `json:"provider"`
	API      string `json:"api"`
	Model    string `json:"model"`
}

// An envelope is a [model.Reply.Replay]. Sessions store it, so its form may
// grow but not change.
type envelope struct {
	Origin
	// Restart marks a reply to a request that was sent without replays, which
	// the provider had refused. Those before it are never sent again.
	Restart bool            `json:"restart,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (o Origin) open(replay json.RawMessage) (e envelope, ok bool) {
	ok = len(replay) > 0 && json.Unmarshal(replay, &e) == nil && e.Origin == o
	return e, ok
}
