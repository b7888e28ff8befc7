package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"openprogram.internal/runtime/tool"
)

// flights routes what an upstream says to the calls in flight on one link.
// A call hears nothing once it has been removed.
type flights struct {
	mu     sync.Mutex
	serial int
	active []*flight // oldest first
}

type flight struct {
	call  *tool.Call
	token string // for progress

	id        jsonrpc.ID      // of the latest request
	result    json.RawMessage // of the latest response
	questions int
}

type flightKey struct{}

// add returns a context under which requests belong to the new flight.
func (fs *flights) add(ctx context.Context, call *tool.Call) (context.Context, *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.serial++
	f := &flight{call: call, token: strconv.Itoa(fs.serial)}
	fs.active = append(fs.active, f)
	return context.WithValue(ctx, flightKey{}, f), f
}

// remove returns the flight's result as the upstream wrote it.
func (fs *flights) remove(f *flight) json.RawMessage {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.active = slices.DeleteFunc(fs.active, func(other *flight) bool { return other == f })
	return f.result
}

func (fs *flights) sent(ctx context.Context, id jsonrpc.ID) {
	if f, ok := ctx.Value(flightKey{}).(*flight); ok {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		f.id = id
	}
}

func (fs *flights) answered(resp *jsonrpc.Response) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.active {
		if f.id == resp.ID {
			f.id, f.result = jsonrpc.ID{}, resp.Result
		}
	}
}

// progress passes on a notification's counts, and none of its words.
func (fs *flights) progress(params json.RawMessage) {
	var note struct {
		Token    string  `json:"progressToken"`
		Progress float64 `json:"progress"`
		Total    float64 `json:"total"`
	}
	if json.Unmarshal(params, &note) != nil {
		return
	}
	message := fmt.Sprintf("progress %.10g", note.Progress)
	if note.Total > 0 {
		message += fmt.Sprintf(" of %.10g", note.Total)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.active {
		if f.token == note.Token {
			f.call.Progress(message)
		}
	}
}

// declineOne records a question that came as a request of its own. Nothing
// says which call it is about, so it goes to the newest of the least asked.
func (fs *flights) declineOne() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	var likeliest *flight
	for _, f := range fs.active {
		if likeliest == nil || f.questions <= likeliest.questions {
			likeliest = f
		}
	}
	if likeliest != nil {
		likeliest.questions++
		likeliest.call.Declined()
	}
}
