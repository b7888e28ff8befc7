package wire

import (
	"math"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/provider/internal/fault"
)

// MaxParts limits the calls, blocks or items in one response.
const MaxParts = 1024

// TooManyParts is the error for a response past [MaxParts].
func TooManyParts() error {
	return fault.New(model.ResponseTooLarge, "the response has more than %d calls or blocks", MaxParts)
}

// A Stage is how far a response has come.
type Stage int

// A response that ends while Open has failed.
const (
	Open     Stage = iota
	Finished       // the model has stopped, but the usage may follow
	Closed         // nothing follows
)

// A Draft is a reply that is still being received.
type Draft struct {
	Text      strings.Builder
	Calls     []*Call
	Stage     Stage
	Truncated bool
	// Paused is set when the server wants the reply sent back, to go on with it.
	Paused bool
	// Failure is set when the model stopped for a reason that makes the reply useless.
	// The response is still read to its end, for the usage.
	Failure *fault.Error
	Usage   model.Usage
	// OtherBytes counts output that is in neither Text nor Calls, such as reasoning.
	OtherBytes int
}

// Stopped reports whether the server has said that the model is done.
func (d *Draft) Stopped() bool { return d.Stage != Open }

// OutputBytes is how much the model has been seen to write.
func (d *Draft) OutputBytes() int {
	size := d.Text.Len() + d.OtherBytes
	for _, call := range d.Calls {
		size += len(call.Name) + len(call.arguments)
	}
	return size
}

// ReportedUsage returns the server's counts, made to agree with each other: none
// is negative or absurd, and no part is larger than its whole.
func (d *Draft) ReportedUsage() model.Usage {
	within := func(n, most int) int { return min(max(n, 0), most) }
	u := d.Usage
	u.Input, u.Output = within(u.Input, math.MaxInt32), within(u.Output, math.MaxInt32)
	u.Cached = within(u.Cached, u.Input)
	u.CacheWrite = within(u.CacheWrite, u.Input-u.Cached)
	u.Reasoning = within(u.Reasoning, u.Output)
	return u
}

// AddCall starts a call.
func (d *Draft) AddCall(id, name string) *Call {
	call := &Call{ID: id, Name: name}
	d.Calls = append(d.Calls, call)
	return call
}

// Close handles the end-of-stream marker. Some servers send no finish reason
// before it, which is accepted unless the response is empty.
func (d *Draft) Close() error {
	empty := d.Stage == Open && d.Text.Len() == 0 && len(d.Calls) == 0
	d.Stage = Closed
	if empty {
		return fault.Transient("the response is empty")
	}
	return nil
}

// Reply turns the draft into the reply to req, which was sent with quirks.
// replay comes from [Decoder.Replay].
func (d *Draft) Reply(origin Origin, req model.Request, quirks Quirks, replay any) (model.Reply, error) {
	reply := model.Reply{Text: d.Answer(), Truncated: d.Truncated}
	ids := idSet{}
	for i, c := range d.Calls {
		name, _ := offeredName(c.Name, req.Tools)
		objects, malformed := c.parseArguments(d.Truncated && i == len(d.Calls)-1)
		for _, arguments := range objects {
			reply.Calls = append(reply.Calls, model.Call{ID: ids.claim(c.ID, !Blank(c.ID)), Name: name, Arguments: arguments, Malformed: malformed})
		}
		if len(reply.Calls) > MaxParts {
			return model.Reply{}, TooManyParts()
		}
	}

	stored := storedReplay{Origin: origin, Restart: quirks.Has(NoReplay)}
	if replay != nil {
		stored.Data = marshal(replay)
	}
	// Some servers keep state in an odd id, and need to get their own back.
	oddID := slices.ContainsFunc(reply.Calls, func(c model.Call) bool { return !portableID(c.ID) })
	if stored.Data != nil || stored.Restart || oddID {
		reply.Replay = marshal(stored)
	}
	return reply, nil
}
