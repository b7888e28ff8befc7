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

// pendingCalls are the unfinished calls on one link. It routes the upstream's
// responses, progress and questions to the right one. Once remove has returned,
// none of that call's functions is called again.
type pendingCalls struct {
	mu     sync.Mutex
	serial int
	active []*pendingCall // oldest first
}

type pendingCall struct {
	call  *tool.Call
	token string // names the call in progress notifications

	id        jsonrpc.ID        // of the latest request
	response  *jsonrpc.Response // to that request, as the upstream wrote it
	delivered bool              // whether the upstream may have acted on it
	questions int               // how many declineOne has counted against it
}

type pendingKey struct{}

// add registers a call. A request that is sent under the returned context is
// taken to belong to it.
func (ps *pendingCalls) add(ctx context.Context, call *tool.Call) (context.Context, *pendingCall) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.serial++
	p := &pendingCall{call: call, token: strconv.Itoa(ps.serial)}
	ps.active = append(ps.active, p)
	return context.WithValue(ctx, pendingKey{}, p), p
}

// remove forgets a call. After that, its fields may be read without the lock.
func (ps *pendingCalls) remove(p *pendingCall) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.active = slices.DeleteFunc(ps.active, func(other *pendingCall) bool { return other == p })
}

// update changes the unfinished call that ctx belongs to, if there is one.
func (ps *pendingCalls) update(ctx context.Context, change func(*pendingCall)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p, _ := ctx.Value(pendingKey{}).(*pendingCall); slices.Contains(ps.active, p) {
		change(p)
	}
}

// sent records the id that the SDK gave to a call's request.
func (ps *pendingCalls) sent(ctx context.Context, msg jsonrpc.Message) {
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		ps.update(ctx, func(p *pendingCall) { p.id, p.response, p.delivered = req.ID, nil, true })
	}
}

// turnedAway records that the upstream refused a call's request unread.
func (ps *pendingCalls) turnedAway(ctx context.Context) {
	ps.update(ctx, func(p *pendingCall) { p.delivered = false })
}

// answered keeps a response with its call.
func (ps *pendingCalls) answered(resp *jsonrpc.Response) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.active {
		if p.id.IsValid() && p.id == resp.ID {
			p.id, p.response = jsonrpc.ID{}, resp
		}
	}
}

// progress passes on the numbers of a progress notification. Its message is
// left out, because the caller must not see the upstream's own text.
func (ps *pendingCalls) progress(params json.RawMessage) {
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
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.active {
		if p.token == note.Token {
			p.call.Progress(tool.Message(message))
		}
	}
}

// declineOne records a question that the upstream sent as a request of its own.
// Such a request does not say which call it is about, so it is counted against
// the newest of the calls that have had the fewest questions.
func (ps *pendingCalls) declineOne() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var likeliest *pendingCall
	for _, p := range ps.active {
		if likeliest == nil || p.questions <= likeliest.questions {
			likeliest = p
		}
	}
	if likeliest != nil {
		likeliest.questions++
		likeliest.call.Declined()
	}
}
