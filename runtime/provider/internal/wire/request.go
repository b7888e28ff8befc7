package wire

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"openprogram.internal/runtime/model"
)

// Settings are what stays the same from one request to the next.
type Settings struct {
	Origin Origin
	Sizes
	Params Options
}

// Sizes bear on a reply's length. They are in tokens, and zero if unknown.
type Sizes struct {
	MaxOutputTokens, ContextTokens int
	// ReplyRoom is what the server has said that this request leaves of its context.
	ReplyRoom int
}

// A Request is a conversation in which every id, name and schema is one that
// the APIs accept, and no result is blank.
type Request struct {
	Model string
	Sizes
	Quirks Quirks
	// Options starts as a copy of the owner's params.
	Options  Options
	System   string
	Messages []Message
	Tools    []model.Tool
}

// A Message is a [model.Message] that is ready to send.
type Message struct {
	Role  model.Role
	Text  string
	Calls []model.Call
	// Images are those that have been moved from results to a user message.
	Images []model.Image
	// Replay is from [Decoder.Replay], and only if it was this model's.
	Replay json.RawMessage
}

// Encode returns the body of a request. Each message's encoding depends only
// on those before it, so a growing conversation keeps its prefix.
func (s Settings) Encode(api API, from model.Request, quirks Quirks) ([]byte, error) {
	req := &Request{
		Model:    s.Origin.Model,
		Sizes:    s.Sizes,
		Quirks:   quirks,
		Options:  Options{},
		Messages: s.messages(from.Messages, quirks),
	}
	maps.Copy(req.Options, s.Params)
	if !Blank(from.System) {
		req.System = from.System
	}
	for _, t := range from.Tools {
		t.Name, t.Schema = portableName(t.Name), portableSchema(t.Schema, quirks)
		req.Tools = append(req.Tools, t)
	}
	if len(req.Tools) == 0 {
		// Servers reject these unless there are tools to choose from.
		delete(req.Options, "tool_choice")
		delete(req.Options, "parallel_tool_calls")
		if quirks.Has(CallsAsText) {
			req.narrateCalls()
		}
	}
	if quirks.Has(ImagesApart) || quirks.Has(AnswerAfterResults) {
		req.MoveImagesApart()
	}
	if quirks.Has(AnswerAfterResults) {
		req.answerResults()
	}
	return req.Options.merge(api.Body(req))
}

func (s Settings) messages(from []model.Message, quirks Quirks) []Message {
	messages := make([]Message, len(from))
	own := make([]bool, len(from))
	for i, replaying := len(from)-1, !quirks.Has(NoReplay); i >= 0; i-- {
		messages[i] = Message{Role: from[i].Role, Text: from[i].Text, Calls: slices.Clone(from[i].Calls)}
		if !replaying {
			continue
		}
		if e, ok := s.Origin.open(from[i].Replay); ok {
			messages[i].Replay, own[i], replaying = e.Data, true, !e.Restart
		}
	}
	ids := idSet{}
	for i, m := range messages {
		for j := range m.Calls {
			call := &m.Calls[j]
			acceptable := own[i] || portableID(call.ID)
			if quirks.Has(ShortIDs) {
				acceptable = shortID(call.ID)
			}
			call.ID = ids.claim(call.ID, acceptable)
			call.Name = portableName(call.Name)
			call.Result = portableResult(call.Result, quirks)
		}
	}
	return messages
}

func portableResult(result model.Result, quirks Quirks) model.Result {
	switch {
	case len(result.Images) > 0 && quirks.Has(NoImages):
		result.Text, result.Images = paragraphs(result.Text, "[An image is left out: this model cannot take it.]"), nil
	case len(result.Images) > 0 && Blank(result.Text):
		result.Text = "[An image.]"
	case Blank(result.Text):
		result.Text = "[No output.]"
	}
	return result
}

// Blank reports whether text is empty to a server that rejects empty text.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, Blank), "\n\n")
}

// Size counts the messages and their calls.
func (r *Request) Size() int {
	size := len(r.Messages)
	for _, m := range r.Messages {
		size += len(m.Calls)
	}
	return size
}
