package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"openprogram.internal/runtime/tool"
)

// maxRounds bounds how often one call may come back asking for input.
const maxRounds = 5

var errNeedsInput = errors.New("it will not go on without input that cannot be given")

// call runs one of the upstream's tools. If the link turns out to have ended
// before the upstream took the request, as when a session has expired, it tries
// once more on a new one. A request that may have run is never repeated.
func (s *Server) call(ctx context.Context, bareName string, call *tool.Call) (tool.Result, error) {
	for retried := false; ; retried = true {
		l, _, err := s.ready(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			return nil, unavailable(err)
		}
		callCtx, pending := l.calls.add(ctx, call)
		result, err := s.callOver(callCtx, l, bareName, pending)
		if err == nil || pending.delivered || l.isUp() || retried {
			return result, err
		}
	}
}

// callOver makes a pending call, and removes it from its link.
func (s *Server) callOver(ctx context.Context, l *link, bareName string, pending *pendingCall) (tool.Result, error) {
	timed, cancel := context.WithTimeout(ctx, s.spec.Timeout)
	defer cancel()
	result, err := l.callTool(timed, bareName, pending)
	l.calls.remove(pending)

	switch response := pending.response; {
	case ctx.Err() != nil:
		// If the host always cancels before our timeout, only this check will
		// notice an upstream that hangs.
		l.checkAlive(s.spec.Timeout)
		return nil, ctx.Err()
	case err == nil && response != nil:
		return s.convert(result, response.Result)
	case timed.Err() != nil:
		l.checkAlive(min(s.spec.Timeout, pingWait))
		return nil, tool.Fail(tool.Timeout, "the upstream server did not answer in time", fmt.Errorf("cancelled after its timeout of %v", s.spec.Timeout))
	case response == nil:
		return nil, l.unanswered(ctx, cmp.Or(err, errGone))
	case response.Error != nil:
		return nil, s.failed(l.forLog(ctx, response.Error))
	case errors.Is(err, errNeedsInput):
		return nil, s.failed(err)
	}
	return nil, unsupported(l.forLog(ctx, err)) // a result that the SDK cannot decode
}

// callTool sends the request. If questions come back in place of a result, it
// declines each of them and sends the request again.
func (l *link) callTool(ctx context.Context, bareName string, pending *pendingCall) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: bareName, Arguments: pending.call.Arguments}
	params.SetProgressToken(pending.token)
	for range maxRounds {
		result, err := l.session.CallTool(ctx, params)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == mcp.CodeURLElicitationRequired {
			pending.call.Declined() // a question in the form of an error
		}
		if err != nil || !result.NeedsInput() {
			return result, err
		}
		params.RequestState, params.InputResponses = result.RequestState, mcp.InputResponseMap{}
		for key, request := range result.InputRequests {
			if _, ok := request.(*mcp.ElicitParams); ok {
				pending.call.Declined()
				params.InputResponses[key] = decline()
			}
		}
		if len(params.InputResponses) < len(result.InputRequests) {
			break // it wants sampling or roots
		}
	}
	return nil, errNeedsInput
}

// unanswered returns the failure of a call that got no response, although it
// was neither cancelled nor late.
func (l *link) unanswered(ctx context.Context, err error) error {
	switch cause := context.Cause(l.life); {
	case errors.Is(cause, errFrameTooLong):
		return tooLarge(cause)
	case cause != nil:
		return unavailable(l.shutDown(cause))
	}
	return unavailable(l.forLog(ctx, err))
}

// failed reports a tool's own error. The cause must be fit for the log.
func (s *Server) failed(cause error) error {
	words := ""
	if s.spec.ErrorsToAgent {
		words = cause.Error()
	}
	return tool.FailWithWords(tool.ExecutionFailed, "the upstream's tool reported an error", cause, words)
}

func unavailable(cause error) error {
	return tool.Fail(tool.Unavailable, "the upstream server is not running; try again later", cause)
}

func unsupported(cause error) error {
	return tool.Fail(tool.UnsupportedContent, "the upstream's tool gave content other than text or an image", cause)
}

func tooLarge(cause error) error {
	return tool.Fail(tool.TooLarge, "a result from the upstream server is over the limit of 4 MiB; ask for less", cause)
}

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
